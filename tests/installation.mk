# Tests of what gets installed. `test-release` builds the release for each of ARCHES, so it takes long.
FOREIGN_ARCHES = $(filter-out $(shell uname -m),$(ARCHES))
UNIT_TEST_SOURCES = $(addprefix tests/support/,main.cpp shell.cpp kernel.cpp) $(call sources_in,tests/unit)

.PHONY: test-install test-release test-manual test-stack test-source service-table
test-install: deb $(BUILD)/libsenary.a
	@src/build/need-packages s6 execline groff-base zsh pkgconf
	@+MAKE='$(MAKE)' tests/installation/front-door $(VERSION)
	@+MAKE='$(MAKE)' tests/installation/local $(DIST)/senary_$(VERSION)_$$(dpkg --print-architecture).deb
	@+if [ "$$(id -u)" = 0 ] || [ -n "$${CI:-}" ]; then $(MAKE) -s test-stack ONLY=; else echo 'stack: skipped, since it needs root'; fi

test-release: dist $(BUILD)/tests all
	@src/build/need-packages jq $(if $(FOREIGN_ARCHES),qemu-user)
	@+$(foreach arch,$(FOREIGN_ARCHES),$(call release_make,$(arch)) $(BUILD)/release/$(arch)/tests \
	  TEST_SOURCES='$(UNIT_TEST_SOURCES)' &&) true
	@tests/installation/release $(BUILD) $(VERSION) $(foreach arch,$(ARCHES),$(arch)=$(call platform_of,$(arch)))
	@+$(if $(filter $(shell uname -m),$(ARCHES)),MAKE='$(MAKE)' tests/installation/manual $(DIST)/$(IMAGE))

test-manual: image all | test-packages
	@+MAKE='$(MAKE)' tests/installation/manual $(DIST)/$(IMAGE) '$(ONLY)'

$(BUILD)/debian-12.tar: tests/installation/debian-base docs/recipes.md docs/supervisord.md
	@src/build/need-packages mmdebstrap
	@mkdir -p $(@D)
	@$< $@ $(filter %.md,$^)

test-stack: all $(BUILD)/debian-12.tar | test-packages
	@src/build/need-packages pyflakes3
	@+MAKE='$(MAKE)' tests/installation/stack $(VERSION) $(BUILD)/debian-12.tar '$(ONLY)'

# The case that holds docs/services.md to the code can also write the page.
service-table: $(BUILD)/tests
	@SENARY_WRITE_TABLE=1 $< '[service-table]'

test-source: $(DIST)/$(call tarball_of,source)
	@MAKE='$(MAKE)' tests/installation/source $<
