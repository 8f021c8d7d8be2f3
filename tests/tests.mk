# `make test` runs every case; `make test ONLY='[log]'` those that a Catch2 test spec selects.
TEST_PACKAGES := catch2 s6 execline runc busybox-static tini procps strace podman catatonit jq socat python3 tzdata
# From version 22 clang-tidy skips system headers, which makes it several times faster.
TIDY ?= clang-tidy-22
LINT_PACKAGES := clang-format $(TIDY) $(subst -tidy,,$(TIDY)) shellcheck
TEST_SOURCES := $(call sources_in,tests/support tests/unit tests/scenario)
TEST_OBJECTS := $(call objects_of,$(TEST_SOURCES))
TEST_FLAGS = $(COMPILE_FLAGS) -Itests $(CXXFLAGS) -O0
TEST_HEADER := $(BUILD)/precompiled/support/test.hpp
TEST_HEADER_FLAGS = -include $(TEST_HEADER)
STAGE := $(abspath $(BUILD))/stage

# These are unpacked and not installed, so that none of them is started on this machine.
DAEMON_PACKAGES = nginx gunicorn celery $(foreach part,postgresql postgresql-client,$(part)-$(POSTGRESQL_VERSION))
POSTGRESQL_VERSION = $(shell apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-//p')
export SENARY_TEST_DAEMONS := $(abspath $(DOWNLOADS))/daemons
export SENARY_TEST_SOURCES := $(CURDIR)/tests

.PHONY: test stage tidy lint format test-packages lint-packages
test-packages:
	@src/build/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

# g++ takes this in place of the header, which saves parsing Catch2 once a file.
$(TEST_HEADER).gch: tests/support/test.hpp | test-packages
	@mkdir -p $(@D); echo "  PCH $<"
	@echo '#include "$(abspath $<)"' >$(TEST_HEADER)
	@$(CXX) $(TEST_FLAGS) -MMD -MP -x c++-header $(TEST_HEADER) -o $@

$(BUILD)/obj/tests/%.o: tests/%.cpp $(if $(TEST_HEADER_FLAGS),$(TEST_HEADER).gch) | $(BUILD)/generated/commands.inc
	@mkdir -p $(@D); echo "  CXX $<"
	@$(CXX) $(TEST_FLAGS) $(if $(filter %/main.cpp,$<),,$(TEST_HEADER_FLAGS)) -MMD -MP -c $< -o $@

$(BUILD)/tests: $(TEST_OBJECTS) $(LIBRARY_OBJECTS) $(SANDBOX_LIBRARY_OBJECTS) $(call objects_of,$(STAND_INS))
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) $(LINK_MODE) -Wl,--gc-sections $(LDFLAGS) $^ $(LDLIBS) -o $@

$(SENARY_TEST_DAEMONS)/unpacked: tests/unpack-debian | test-packages
	@tests/unpack-debian $(@D) $(DAEMON_PACKAGES)
	@python3 -m compileall -qq $(@D)/usr/lib/python3
	@touch $@

stage: $(EXECUTABLE) $(SANDBOX) $(SUEXEC) $(EXECLINE)/execline | $(SENARY_TEST_DAEMONS)/unpacked
	@rm -rf $(STAGE)
	@$(MAKE) -s install-runtime DESTDIR=$(STAGE)/full PREFIX=
	@$(MAKE) -s install-clients DESTDIR=$(STAGE)/clients PREFIX=
	@$(MAKE) -s install-symlinks DESTDIR=$(STAGE)/symlinks PREFIX=
	@$(MAKE) -s install-hermes DESTDIR=$(STAGE)/hermes PREFIX=
	@$(MAKE) -s install-sandbox-programs DESTDIR=$(STAGE)/sandbox PREFIX=

test: $(BUILD)/tests stage
	@tests/run $(BUILD)/tests $(STAGE) '$(ONLY)'

CPP_FILES = $(shell find src include tests docs -name '*.[ch]pp')
SHELL_SCRIPTS = $(shell grep -rlE '^#!/(usr/)?bin/(ba)?sh|^#!/command/with-contenv /bin/sh' \
  --exclude='*.[ch]pp' --exclude='*.md' .ci src tests docs s6-rc.d cont-init.d)
SOURCED_SCRIPTS := tests/installation/common tests/installation/image tests/bench/containers
TIDY_STAMPS = $(patsubst %.cpp,$(BUILD)/tidy/%.ok,$(filter %.cpp,$(CPP_FILES)))

lint-packages:
	@src/build/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)

$(BUILD)/tidy/src.pch: $(COMMON_HEADER).$(PCH_SUFFIX)
$(BUILD)/tidy/tests.pch: $(TEST_HEADER).gch
$(BUILD)/tidy/src.pch $(BUILD)/tidy/tests.pch: | lint-packages
	@mkdir -p $(@D)
	@$(subst -tidy,++,$(TIDY)) $(COMPILE_FLAGS) -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header \
	  $(basename $(filter %.gch,$^)) -o $@

# A file that configures a library before including it cannot start from a precompiled header.
tidy_header = $(if $(filter %/format.cpp %/main.cpp,$(1)),,-include-pch \
  $(BUILD)/tidy/$(if $(filter tests/unit/% tests/scenario/% tests/support/%,$(1)),tests,src).pch)

$(BUILD)/tidy/%.ok: %.cpp .clang-tidy $(filter %.hpp,$(CPP_FILES)) $(BUILD)/tidy/src.pch $(BUILD)/tidy/tests.pch \
  | $(BUILD)/generated/commands.inc
	@mkdir -p $(@D); echo "  TIDY $<"
	@$(TIDY) --quiet --experimental-custom-checks $< -- $(COMPILE_FLAGS) -Itests $(call tidy_header,$<)
	@touch $@

tidy: $(TIDY_STAMPS)

lint: tidy | lint-packages
	@tests/layers
	@tests/negations $(call sources_in,tests) $(SHELL_SCRIPTS) $(SOURCED_SCRIPTS)
	@clang-format --dry-run --Werror $(CPP_FILES)
	@shellcheck -x $(SHELL_SCRIPTS) $(SOURCED_SCRIPTS)

format: | lint-packages
	@clang-format -i $(CPP_FILES)

-include $(TEST_OBJECTS:.o=.d) $(TEST_HEADER).d
