# A name service that tests can stall, for LD_PRELOAD.

test-programs: $(BUILD)/tests/preload/slow_nss.so

$(BUILD)/tests/preload/slow_nss.so: tests/preload/slow_nss.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC -o $@ $< -ldl
