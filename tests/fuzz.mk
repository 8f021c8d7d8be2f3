# `make test-sanitized` and `make fuzz` share one clang build. See docs/testing.md.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=
SANITIZER_PACKAGES := clang libclang-rt-dev lld
SANITIZER_FLAGS := -O0 -gline-tables-only -fpch-instantiate-templates \
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
SANITIZED := $(BUILD)/sanitized
SANITIZED_SETTINGS = BUILD=$(SANITIZED) CXX=clang++ CXXFLAGS='$(SANITIZER_FLAGS)' SANITIZING=1 EXECLINE=$(EXECLINE) \
  LINK_MODE='-fuse-ld=lld -no-pie' STAND_INS= \
  TEST_SOURCES='$(call sources_in,tests/support tests/unit)'
# docs/testing.md says why these cannot run under the sanitizers.
UNSANITIZED_TAGS := ~[faults]~[exhaustion]~[soak]~[unsanitized]~[.]
comma := ,
SANITIZED_CASES = $(UNSANITIZED_TAGS)$(subst $(comma),$(comma)$(UNSANITIZED_TAGS),$(ONLY))
# Every user can reach it, wherever the checkout is.
REPORTS := /dev/shm/senary-reports-$(firstword $(shell pwd | cksum))

.PHONY: test-sanitized fuzz sanitizer-packages
sanitizer-packages:
	@src/build/need-packages $(SANITIZER_PACKAGES)

# The scenarios only drive the programs, so they need not be compiled again.
test-sanitized: $(BUILD)/tests $(EXECLINE)/execline | sanitizer-packages
	@$(MAKE) $(SANITIZED_SETTINGS) $(SANITIZED)/tests stage
	@tests/sanitized/run $(REPORTS) tests/run $(SANITIZED)/tests $(SANITIZED)/stage '$(UNSANITIZED_TAGS)'
	@tests/sanitized/run $(REPORTS) tests/run $(BUILD)/tests $(SANITIZED)/stage '$(SANITIZED_CASES)'

fuzz: | sanitizer-packages
	@$(MAKE) $(SANITIZED_SETTINGS) $(SANITIZED)/fuzzer
	@tests/fuzz/run $(SANITIZED)/fuzzer $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

ifdef SANITIZING
FUZZ_OBJECTS := $(call objects_of,$(call sources_in,tests/fuzz))

# This is Catch2 itself, which takes longer to instrument than any of ours.
$(BUILD)/obj/tests/support/main.o: private TEST_FLAGS = $(COMPILE_FLAGS) -O0

$(BUILD)/senary $(BUILD)/senary-sandbox $(BUILD)/tests: $(BUILD)/obj/options.o
$(BUILD)/obj/options.o: tests/sanitized/options.cpp
	@mkdir -p $(@D)
	@$(CXX) $(COMPILE_FLAGS) -DSENARY_REPORTS='"$(REPORTS)"' -c $< -o $@

$(FUZZ_OBJECTS): $(BUILD)/obj/%.o: %.cpp $(COMMON_HEADER).gch
	@mkdir -p $(@D); echo "  CXX $<"
	@$(CXX) $(COMPILE_FLAGS) $(CODE_FLAGS) $(CXXFLAGS) -Itests -include $(COMMON_HEADER) -MMD -MP -c $< -o $@

$(BUILD)/fuzzer: $(FUZZ_OBJECTS) $(LIBRARY_OBJECTS)
	@echo "  LINK $@"
	@$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $(LINK_MODE) $(LDFLAGS) $^ $(LDLIBS) -o $@

-include $(FUZZ_OBJECTS:.o=.d)
endif
