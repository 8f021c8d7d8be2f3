# Tests of what gets installed. `test-release` builds every release, so it takes long.
FOREIGN_ARCHES = $(filter-out $(shell uname -m),$(ARCHES))

.PHONY: test-install test-release
test-install: deb $(BUILD)/libsenary.a
	@src/build/need-packages s6 execline groff-base zsh pkgconf
	@+MAKE='$(MAKE)' tests/installation/local $(DIST)/senary_$(VERSION)_$$(dpkg --print-architecture).deb

test-release: dist $(BUILD)/tests
	@src/build/need-packages qemu-user git
	@+$(foreach arch,$(FOREIGN_ARCHES),$(call release_make,$(arch)) $(BUILD)/release/$(arch)/tests \
	  TEST_SOURCES='tests/support/main.cpp tests/support/shell.cpp $(call sources_in,tests/unit)' &&) true
	@+MAKE='$(MAKE)' tests/installation/release $(BUILD) $(VERSION) $(ARCHES)
