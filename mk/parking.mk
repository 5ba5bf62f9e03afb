# Real programs under criu. These need root.

.PHONY: check-parking check-parking-reboot

check-parking: all $(TEST_PROGRAMS)
	@scripts/install-packages test clang parking
	@CRIU_FOLDER="$$(scripts/install-criu)" BUILD="$(abspath $(BUILD))" tests/park/run

check-parking-reboot:
	@scripts/install-packages build test clang parking manual vm
	@rm -rf $(BUILD)/installed
	@$(MAKE) --no-print-directory -j$(JOBS) install $(TEST_PROGRAMS) PREFIX=/usr/local \
		DESTDIR=$(BUILD)/installed
	@BUILD="$(abspath $(BUILD))" tests/park/reboot prepare
	@CRIU_FOLDER="$$(scripts/install-criu)" BUILD="$(abspath $(BUILD))" VM_TIMEOUT=3000 \
		tests/vm/run tests/park/reboot-plan
