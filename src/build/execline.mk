# execline is built from the upstream tarballs of Debian 13's source packages. See docs/releases.md.
# src/check/execline_options.cpp lists the options of this version.
EXECLINE_VERSION := 2.9.6.1
# The source tarball has its own copies, so it builds with no network.
DOWNLOADS ?= $(or $(wildcard downloads),$(BUILD)/downloads)
# A directory that an earlier build made can be given here.
EXECLINE ?= $(BUILD)/execline
EXECLINE_FLAGS ?= -O2 -static
SKALIBS_TARBALL = $(DOWNLOADS)/skalibs_2.14.3.0.orig.tar.gz
EXECLINE_TARBALL = $(DOWNLOADS)/execline_$(EXECLINE_VERSION).orig.tar.gz

# The checksums are SHA-256, which is checked, and SHA-1, by which snapshot.debian.org finds a file.
define fetch_execline
	@src/build/fetch-pinned $(SKALIBS_TARBALL) s/skalibs \
	  d4d46b4a1a8418de638beecc6f063f6a87027e000ba8a2ab90033580f73e5e8f ed587ef52b728222b2c87e27b8c1d7afda8d1ae8
	@src/build/fetch-pinned $(EXECLINE_TARBALL) e/execline \
	  e718d73a0fa667f270763776a58213a027cb85dd5db9ad8331fa62b123911b29 5ba6e90102c0e5eae7b7bcb6eed0a2e3c2f606e6
endef

.PHONY: downloads
downloads:
	$(fetch_execline)

all: $(EXECLINE)/execline
$(BUILD)/execline/execline: $(wildcard src/build/execline/*) | build-packages
	$(fetch_execline)
	@echo "  CC execline $(EXECLINE_VERSION)"
	@CC='$(CC)' CFLAGS='$(EXECLINE_FLAGS)' src/build/execline/build $(SKALIBS_TARBALL) $(EXECLINE_TARBALL) $(@D)
