# The tests that use threads, under ThreadSanitizer. TESTS= picks others.

.PHONY: check-threads test-threads
check-threads:
	@scripts/install-packages build demo test
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/threads CFLAGS='-O0 -g1' \
		SANITIZE=-fsanitize=thread test-threads

ifeq ($(SANITIZE),-fsanitize=thread)
ANNOTATIONS := $(BUILD)/tests/threads/glib.o
RACE := $(BUILD)/tests/threads/race
LIBS += $(shell sed -n 's/^WRAP(\(.*\));/-Wl,--wrap=\1/p' tests/threads/glib.c)

$(BUILD)/jobfs $(UNIT_TESTS): $(ANNOTATIONS)
$(RACE): $(RACE).o $(ANNOTATIONS)
	@$(CC) $(SANITIZE) -o $@ $^ $(LIBS)

# Older sanitizers cannot lay out their memory under a newer kernel's randomization.
test-threads: all $(TEST_PROGRAMS) $(RACE) $(addprefix $(BUILD)/tests/unit/,classad_ads sched_pool)
	@BUILD="$(abspath $(BUILD))" setarch -R tests/threads/run $(TESTS)
endif
