# The benchmark of enforcement.

.PHONY: bench-memory

bench-memory: all $(BUILD)/tests/programs/hog
	@BUILD="$(abspath $(BUILD))" bench/memory $(MODES)
