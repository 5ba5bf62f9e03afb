# The tests of tests/pool/ on real engines, each in a small private pool. TESTS= narrows them.

POOL_ENGINES := slurm htcondor

.PHONY: check-pool $(POOL_ENGINES:%=check-pool-%)

check-pool:
	@for engine in $(POOL_ENGINES); do $(MAKE) --no-print-directory check-pool-$$engine || exit; done

$(POOL_ENGINES:%=check-pool-%): check-pool-%:
	@scripts/install-packages build demo test
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(TEST_PROGRAMS)
	@BUILD="$(abspath $(BUILD))" POOL_ENGINE=$* examples/pool/$* tests/pool/run $(TESTS)

# For tests/mount/remote.sh, which is skipped without them.
.PHONY: ssh-tools
check: ssh-tools
ssh-tools:
	-@scripts/install-unpacked ssh >/dev/null

.PHONY: bench-pool
bench-pool: all
	@BUILD="$(abspath $(BUILD))" bench/pool
