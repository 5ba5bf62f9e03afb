# Real workflow managers on our Slurm commands. MANAGERS= narrows them.

MANAGERS ?= $(basename $(notdir $(wildcard tests/managers/*.sh)))

.PHONY: check-managers

check-managers: all $(TEST_PROGRAMS)
	@scripts/install-packages demo test
	@PATH="$$($(OWN_CRIU))$$PATH" BUILD="$(abspath $(BUILD))" TEST_FOLDER=tests/managers \
		TEST_TIMEOUT=1800 TEST_JOBS=$(JOBS) tests/run $(MANAGERS)
