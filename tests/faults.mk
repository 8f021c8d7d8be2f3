# `make test` makes a seeded sample of faults; `make faults` makes them all, or FAULTS of them for each program.
FAULTS ?= all

.PHONY: faults
faults: $(BUILD)/tests stage
	@SENARY_FAULTS=$(FAULTS) TEST_TIMEOUT=0 TEST_VERBOSE=1 tests/run $(BUILD)/tests $(STAGE) '[faults]'
