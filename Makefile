# `make help` lists the main targets.
VERSION := 0.3.0
BUILD ?= build
PREFIX ?=
DESTDIR ?=
# With `no`, make installs no package and no compiler, and leaves that to you.
export INSTALL_PACKAGES ?= yes

CXXFLAGS ?= -O2
# g++ 12 sees overlaps that are not there in std::string (its bug 105329).
WARNINGS := -Wall -Wextra $(if $(CI),-Werror) -Wno-restrict -Wno-unknown-warning-option
COMPILE_FLAGS = -std=c++20 $(WARNINGS) -Iinclude -I$(BUILD)/generated -DSENARY_VERSION='"$(VERSION)"' $(CPPFLAGS)
CODE_FLAGS := -ffunction-sections -fdata-sections -fstack-protector-strong
LINK_MODE ?= -static
# What stands in for parts of the C and C++ libraries that senary has no use for.
STAND_INS ?= src/build/no_nss.cpp
LDLIBS := -lcap-ng -lmd -lyaml
BUILD_PACKAGES := g++ libcap-ng-dev libfmt-dev libmd-dev libyaml-dev nlohmann-json3-dev

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.SUFFIXES:

sources_in = $(sort $(shell find $(1) -name '*.cpp'))
objects_of = $(patsubst %.cpp,$(BUILD)/obj/%.o,$(1))

SOURCES := $(filter-out src/build/% src/sandbox/% src/suexec/%,$(call sources_in,src))
OBJECTS := $(call objects_of,$(SOURCES))
LIBRARY_OBJECTS := $(filter-out %/main.o,$(OBJECTS))
PROGRAM_FILES := $(basename $(notdir $(filter src/commands/programs/%,$(SOURCES))))
# The portable utilities share their files, so their names are read from the definitions.
PROGRAM_FILES += $(shell sed -n 's/^constinit const Command \([a-z0-9_]*\).*/\1/p' /dev/null \
  $(filter src/commands/portable/%,$(SOURCES)))
SUBCOMMAND_FILES := $(basename $(notdir $(filter src/commands/senary/%,$(SOURCES))))
EXECUTABLE ?= $(BUILD)/senary
SANDBOX_OBJECTS := $(call objects_of,$(call sources_in,src/sandbox))
SANDBOX_LIBRARY_OBJECTS := $(filter-out %/main.o,$(SANDBOX_OBJECTS))
# These two are beside senary in every build.
SANDBOX = $(EXECUTABLE)-sandbox
SUEXEC = $(dir $(EXECUTABLE))s6-overlay-suexec

.PHONY: all demo help clean build-packages FORCE
all: $(EXECUTABLE) $(SANDBOX) $(SUEXEC)

build-packages:
	@src/build/need-packages $(BUILD_PACKAGES)

include src/build/execline.mk

# Rewritten only when the list changes, so that nothing else is rebuilt.
$(BUILD)/generated/commands.inc: FORCE
	@mkdir -p $(@D)
	@list=$$(printf 'COMMAND(%s)\n' $(PROGRAM_FILES) $(addprefix senary_,$(SUBCOMMAND_FILES))); \
	  [ "$$list" = "$$(cat $@ 2>/dev/null)" ] || echo "$$list" >$@

# Parsing these once halves the build. Every file still includes what it uses.
COMMON_HEADER := $(BUILD)/precompiled/common.hpp
PCH_SUFFIX ?= gch
$(BUILD)/precompiled/common.hpp.$(PCH_SUFFIX): | build-packages
	@mkdir -p $(@D)
	@printf '#include <%s>\n' algorithm array chrono functional list map memory optional span string \
	  vector fmt/core.h >$(basename $@)
	@$(CXX) $(COMPILE_FLAGS) $(CODE_FLAGS) $(CXXFLAGS) -x c++-header $(basename $@) -o $@

# It configures fmt before including it.
$(BUILD)/obj/src/sys/format.o: COMMON_HEADER :=

$(BUILD)/obj/src/%.o: src/%.cpp $(COMMON_HEADER).$(PCH_SUFFIX) | build-packages $(BUILD)/generated/commands.inc
	@mkdir -p $(@D); echo "  CXX $<"
	@$(CXX) $(COMPILE_FLAGS) $(CODE_FLAGS) $(CXXFLAGS) $(addprefix -include ,$(COMMON_HEADER)) -MMD -MP -c $< -o $@

$(BUILD)/obj/src/commands/catalog.o: $(BUILD)/generated/commands.inc
# It prints VERSION.
$(BUILD)/obj/src/cli/command.o: Makefile

$(BUILD)/obj/src/sandbox/guard.o $(BUILD)/tidy/src/sandbox/guard.ok: $(BUILD)/generated/guard.inc
$(BUILD)/generated/guard.inc: src/sandbox/guard.sh
	@mkdir -p $(@D)
	@{ printf 'R"script(' && grep -v '^ *#' $< && echo ')script"'; } >$@

# What /init runs is linked first and in one piece, so that it maps few pages of the rest.
INIT_CODE := $(addprefix $(BUILD)/obj/src/,main.o sys/% protocol/% container/% definitions/% boot/% client/scan_dir.o client/service_dir.o control/% \
  supervisor/% rc/% init/% account/acting_as.o account/database.o account/group_stop.o account/identity.o account/privileges.o \
  commands/catalog.o commands/invocation_name.o cli/command.o commands/programs/init.o launch/spec_script.o)
$(foreach part,$(INIT_CODE),$(if $(filter $(part),$(OBJECTS)),,$(error INIT_CODE in the Makefile has $(part), which is gone)))
NOT_AT_BOOT := control/event_decoder rc/plan rc/worker definitions/draft definitions/editing \
  definitions/added_service sys/cleanup_child sys/alarm sys/mounts protocol/job_record
INIT_OBJECTS := $(filter-out $(NOT_AT_BOOT:%=$(BUILD)/obj/src/%.o),$(filter $(INIT_CODE),$(OBJECTS)))
$(BUILD)/senary: $(INIT_OBJECTS) $(filter-out $(INIT_OBJECTS),$(OBJECTS))
$(BUILD)/senary-sandbox: $(SANDBOX_OBJECTS) \
  $(filter $(addprefix $(BUILD)/obj/src/,sys/% cli/%),$(OBJECTS))
$(BUILD)/senary $(BUILD)/senary-sandbox: $(call objects_of,$(STAND_INS))
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) $(LINK_MODE) -Wl,--gc-sections $(LDFLAGS) $^ $(LDLIBS) -o $@

# It is setuid, so it is linked with nothing of senary's.
$(BUILD)/s6-overlay-suexec: $(call objects_of,src/suexec/main.cpp)
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) $(LINK_MODE) -Wl,--gc-sections $(LDFLAGS) $^ -o $@

demo: $(EXECUTABLE) $(EXECLINE)/execline
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	  $(MAKE) -s install-runtime PREFIX="$$scratch/senary" DESTDIR= && docs/demo "$$scratch"

clean:
	rm -rf $(BUILD)

help:
	@printf '  make %-16s %s\n' \
	  all 'Build the programs in $(BUILD)/, as plain make does' \
	  demo 'Show them at work, in a scratch directory' \
	  test "Run the tests; ONLY='[log]' picks some" \
	  install-runtime 'Put what an image needs under DESTDIR' \
	  install 'The same with manual pages and completions, under DESTDIR or PREFIX' \
	  uninstall 'Remove what was installed there' \
	  dist 'Build the release: tarballs and an image' \
	  deb 'Build a Debian package' \
	  format 'Apply clang-format' \
	  lint 'Check the format, the layers, the C++ and the shell scripts' \
	  bench 'Measure the release beside its peers' \
	  clean 'Remove $(BUILD)/'
	@printf '%s\n' '' 'CXXFLAGS=-O0 builds faster. INSTALL_PACKAGES=no keeps make from installing Debian packages.' \
	  'docs/testing.md and docs/releases.md have the other targets.'

include src/build/install.mk src/build/dist.mk
include tests/tests.mk tests/faults.mk tests/fuzz.mk tests/soak.mk tests/installation.mk tests/bench.mk
include tests/docker.mk
-include $(OBJECTS:.o=.d) $(SANDBOX_OBJECTS:.o=.d) $(BUILD)/obj/src/build/manuals.d $(BUILD)/obj/src/suexec/main.d
