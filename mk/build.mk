# The library and the three programs.
LOCKCORE_PACKAGES := hiredis openssl
SERVICE_PACKAGES := $(LOCKCORE_PACKAGES) libmicrohttpd sqlite3 libcjson libutf8proc uuid
LOADTEST_PACKAGES := $(LOCKCORE_PACKAGES) libcjson libcurl libevent_core libevent_extra libevent_pthreads \
	libutf8proc uuid
ALL_PACKAGES := $(sort $(SERVICE_PACKAGES) $(LOADTEST_PACKAGES))
libraries = $(shell pkg-config --libs $(1)) -pthread -lm

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla
STRICT_WARNINGS := -Wpedantic -Wconversion -Wsign-conversion -Wcast-qual -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wundef
PACKAGE_INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(ALL_PACKAGES) 2>/dev/null))
LANGUAGE := -std=c11 -D_GNU_SOURCE -DSTOCKLOCK_VERSION='"$(VERSION)"' -I. -Ilockcore/include $(PACKAGE_INCLUDES)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -fstack-protector-strong \
	$(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

files_in = $(sort $(shell find $(1) -type f \( $(patsubst %,-name '*.%' -o,$(2)) -false \) 2>/dev/null))
# Files with these endings are compiled in as text; scripts/embed says under which name.
PARTS := c lua sql json css
objects_in = $(patsubst %,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call files_in,$(1),$(PARTS))))

LOCKCORE_OBJECTS := $(call objects_in,lockcore/redis lockcore/lock)
archive = $(patsubst %,$(BUILD)/obj/%.a,$(1))
$(call archive,common): $(call objects_in,common)
$(call archive,lockcore): $(LOCKCORE_OBJECTS)
$(call archive,cli): $(call objects_in,lockcore/cli)
$(call archive,service): $(call objects_in,service schema)
$(call archive,loadtest): $(call objects_in,loadtest)

PROGRAMS := $(BUILD)/stocklockd $(BUILD)/stocklock $(BUILD)/lockcore
SONAME := liblockcore.so.0
LIBRARIES := $(BUILD)/liblockcore.a $(BUILD)/$(SONAME) $(BUILD)/liblockcore.so

.PHONY: all packages-present
all: $(PROGRAMS) $(LIBRARIES) ## build the three programs and the library; installs nothing

packages-present:
	@scripts/install-packages --check build

$(BUILD)/stocklockd: $(BUILD)/obj/service/main.c.o $(call archive,service lockcore common)
	$(LINK) -o $@ $^ $(call libraries,$(SERVICE_PACKAGES))

$(BUILD)/stocklock: $(BUILD)/obj/loadtest/main.c.o $(call archive,loadtest lockcore common)
	$(LINK) -o $@ $^ $(call libraries,$(LOADTEST_PACKAGES))

$(BUILD)/lockcore: $(BUILD)/obj/lockcore/cli/main.c.o $(call archive,cli lockcore common)
	$(LINK) -o $@ $^ $(call libraries,$(LOCKCORE_PACKAGES))

# One object with its private symbols made local, so that they cannot clash with a user's.
$(BUILD)/liblockcore.a: $(LOCKCORE_OBJECTS) $(call archive,common)
	$(LD) -r -o $(BUILD)/obj/liblockcore.o $^
	objcopy --localize-hidden $(BUILD)/obj/liblockcore.o
	rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/liblockcore.o

$(BUILD)/$(SONAME): $(LOCKCORE_OBJECTS) $(call archive,common)
	$(LINK) -shared -Wl,-soname,$(SONAME) -o $@ $^ $(call libraries,$(LOCKCORE_PACKAGES))

$(BUILD)/liblockcore.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/obj/%.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.c.o: %.c | packages-present
	@mkdir -p $(@D)
	$(COMPILE) $(if $(filter tests/%,$<),-Wno-missing-field-initializers,$(STRICT_WARNINGS) $(if $(WERROR),-Werror)) -c -o $@ $<

$(BUILD)/obj/%.o: % scripts/embed | packages-present
	@mkdir -p $(@D)
	scripts/embed $< | $(CC) -fPIC -fvisibility=hidden $(CFLAGS) -x c -c -o $@ -

-include $(call files_in,$(BUILD)/obj,d)
