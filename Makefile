# `make help` lists the targets. Sources are found by folder, so a new file needs no entry here.
VERSION := 0.1.0
BUILD ?= build
LOCK ?= on
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory --no-builtin-rules

include mk/build.mk
include mk/check.mk
-include mk/install.mk

.PHONY: demo run matrix bench soak clean help

# These install before they build, so the build is a second make that sees the new packages.
demo: ## install what is missing, build, and compare lock off with lock on
	@scripts/install-packages build run
	@$(MAKE) -s -j$(JOBS) all
	@$(BUILD)/stocklock compare --report $(BUILD)/compare.html

run: all ## keep a shop of three instances running (LOCK=off to switch)
	@$(BUILD)/stocklock up --lock $(LOCK)

matrix: all ## stage every fault against every lock
	@$(BUILD)/stocklock matrix --report $(BUILD)/matrix.html

bench: ## install the peers, and measure each speed goal
	@scripts/install-packages build run bench
	@$(MAKE) -s -j$(JOBS) all
	@scripts/install-bench-peer $(BUILD)
	@$(BUILD)/stocklock bench $(ARGS)

soak: all ## sell under random faults, then check the history (ARGS='--seconds 60 --seed 1')
	@$(BUILD)/stocklock soak --report $(BUILD)/soak.html $(ARGS)

clean: ## remove everything built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile mk/*.mk | expand -t 12
