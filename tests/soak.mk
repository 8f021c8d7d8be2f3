# The long run behind docs/reliability.md.
.PHONY: soak
soak: $(BUILD)/tests stage
	@SENARY_FULL_SOAK=1 SENARY_TEST_STAGE=$(STAGE) $(BUILD)/tests '[soak]'
