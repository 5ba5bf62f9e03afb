# The memory tests on cgroup v2, in a virtual machine. tests/vm/plan lists what runs there.

.PHONY: check-cgroup2 bench-cgroup2

check-cgroup2:
	@scripts/install-packages build demo test vm
	@$(MAKE) --no-print-directory -j$(JOBS) all $(TEST_PROGRAMS) \
		$(filter $(BUILD)/tests/unit/exec_%,$(UNIT_TESTS))
	@BUILD="$(abspath $(BUILD))" tests/vm/run $(PLAN)

# By a real clock an emulated /bin/true lasts long enough to be sampled, as no real one does.
bench-cgroup2: all
	@scripts/install-packages vm
	@BUILD="$(abspath $(BUILD))" VM_COUNTED=yes tests/vm/run bench/cgroup2-plan
