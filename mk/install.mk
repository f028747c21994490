# Installation and the source archive.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
SHARED_LIBRARY := liblockcore.so.$(VERSION)
DIST := stocklock-$(VERSION)

# The loader finds a new library in a system folder only after its cache is rebuilt.
refresh_loader = if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then \
	case '$(LIBDIR)' in /usr/*) PATH="$$PATH:/sbin" ldconfig ;; esac; fi
pkg_config_path = $$(printf %s '$(1)' | sed 's/ /\\ /g')

.PHONY: install uninstall dist
install: all ## install the programs, the library and its header (PREFIX=/usr/local, DESTDIR)
	@case '$(PREFIX)' in /* | '') ;; \
	*) echo "PREFIX must be an absolute path, such as \$$HOME/.local, not '$(PREFIX)'" >&2; exit 1 ;; esac
	install -d '$(DESTDIR)$(BINDIR)' '$(DESTDIR)$(LIBDIR)' '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(PKGCONFIGDIR)'
	install -m 755 $(PROGRAMS) '$(DESTDIR)$(BINDIR)'
	install -m 644 lockcore/include/lockcore.h '$(DESTDIR)$(INCLUDEDIR)'
	install -m 644 $(BUILD)/liblockcore.a '$(DESTDIR)$(LIBDIR)'
	install -m 644 $(BUILD)/$(SONAME) '$(DESTDIR)$(LIBDIR)/$(SHARED_LIBRARY)'
	ln -sf $(SHARED_LIBRARY) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/liblockcore.so'
	@printf '%s\n' "prefix=$(call pkg_config_path,$(PREFIX))" \
		"libdir=$(call pkg_config_path,$(LIBDIR))" \
		"includedir=$(call pkg_config_path,$(INCLUDEDIR))" '' \
		'Name: lockcore' \
		'Description: A reentrant, renewed, fenced and fair lock on Redis' \
		'Version: $(VERSION)' \
		'Requires.private: $(LOCKCORE_PACKAGES)' \
		'Cflags: -I$${includedir}' \
		'Libs: -L$${libdir} -llockcore' \
		'Libs.private: -pthread -lm' | install -m 644 /dev/stdin '$(DESTDIR)$(PKGCONFIGDIR)/lockcore.pc'
	@$(refresh_loader)

uninstall: ## remove what install put there (same PREFIX and DESTDIR)
	rm -f $(patsubst %,'$(DESTDIR)$(BINDIR)/%',$(notdir $(PROGRAMS))) \
		$(patsubst %,'$(DESTDIR)$(LIBDIR)/%',$(notdir $(LIBRARIES)) $(SHARED_LIBRARY)) \
		'$(DESTDIR)$(INCLUDEDIR)/lockcore.h' '$(DESTDIR)$(PKGCONFIGDIR)/lockcore.pc'
	@$(refresh_loader)

# Named one by one, so that it works without git and picks up no store or secret lying around.
DIST_FILES := $(wildcard Makefile README.md LICENSE Dockerfile docker-compose.yml .dockerignore \
	.clang-format .clang-tidy .gitignore .ci common deploy docs examples loadtest lockcore mk \
	schema scripts service tests)

dist: ## pack the sources as build/stocklock-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/$(DIST).tar.gz --transform 's,^,$(DIST)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --exclude=node_modules $(DIST_FILES)
