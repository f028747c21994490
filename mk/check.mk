# Tests, linters and fuzzers.
# Each tests/**/test_NAME.c is a program; every other C file under tests/ is support that they share.
TEST_FILES := $(filter-out tests/fuzz/%,$(call files_in,tests,c))
TEST_SOURCES := $(foreach file,$(TEST_FILES),$(if $(filter test_%,$(notdir $(file))),$(file)))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))
C_FILES := $(call files_in,common lockcore service loadtest tests examples,c h)
PRODUCT_ARCHIVES := $(call archive,loadtest service cli lockcore common)

$(call archive,tests): $(patsubst %,$(BUILD)/obj/%.o,$(filter-out $(TEST_SOURCES),$(TEST_FILES)))

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.c.o $(call archive,tests) $(PRODUCT_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(call libraries,$(ALL_PACKAGES) check)

.PHONY: test test-programs lint format
test: ## install what is missing, build, and run every test (ONLY=store picks programs by path)
	@scripts/install-packages build run test
	@$(MAKE) -s -j$(JOBS) test-programs
	@scripts/run-tests $(CHOSEN_TESTS)

CHOSEN_TESTS = $(foreach test,$(TEST_PROGRAMS),$(if $(findstring $(or $(ONLY),/),$(test)),$(test)))
test-programs: all $(CHOSEN_TESTS)

lint: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES))) ## run clang-format and clang-tidy
	clang-format --dry-run --Werror $(C_FILES)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format: ## rewrite the C files in the project's style
	clang-format -i $(C_FILES)

# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, with tests/fuzz/NAME.dict if it has words.
FUZZ_SECONDS ?= 30
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz
fuzz: ## fuzz each parser for FUZZ_SECONDS (ONLY=body picks one; -j runs several)
	@scripts/install-packages build fuzz
	@$(MAKE) -s CC=clang BUILD=$(BUILD)/fuzz SANITIZE=address,undefined,fuzzer-no-link \
		$(addprefix run-fuzz-,$(or $(ONLY),$(FUZZ_NAMES)))

run-fuzz-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(BUILD)/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(BUILD)/corpus/$* \
		>$(BUILD)/$*.log 2>&1 || { tail -n 50 $(BUILD)/$*.log; exit 1; }
	@echo "$*: no finding. $$(tail -n 1 $(BUILD)/$*.log)"

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.c.o $(call archive,service lockcore common)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(call libraries,$(SERVICE_PACKAGES))
