# The long runs behind docs/testing.md and docs/performance.md.
.PHONY: soak scale
soak: $(BUILD)/tests stage
	@SENARY_FULL_SOAK=1 SENARY_TEST_STAGE=$(STAGE) $(BUILD)/tests '[soak]'

scale: stage
	@src/build/need-packages time
	@tests/bench/scale $(STAGE)/full
