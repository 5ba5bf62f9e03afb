# `make fuzz` runs each of FUZZ_TARGETS for FUZZ_SECONDS of CPU time. FUZZ_FLAGS go to libFuzzer.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/fuzz/support/*.c))
FUZZ_OBJECTS := $(FUZZ_TARGETS:%=$(BUILD)/obj/tests/fuzz/%.o)
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/fuzz-%)
FUZZED := $(filter-out $(BUILD)/obj/sched/% $(BUILD)/obj/fs/%,$(OBJECTS)) \
	$(BUILD)/obj/sched/learn/command_key.o $(BUILD)/obj/fs/common/submit_header.o

.PHONY: fuzz fuzzers

fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/fuzz CC=clang WARNINGS= TYPE_CHECKS= \
		CFLAGS='-O1 -gline-tables-only' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' fuzzers
	@BUILD="$(abspath $(BUILD))/fuzz" FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_FLAGS='$(FUZZ_FLAGS)' \
		tests/fuzz/run $(FUZZ_TARGETS)

fuzzers: $(FUZZERS)

$(BUILD)/fuzzed.a: $(FUZZED) $(FUZZ_SUPPORT)
	@rm -f $@
	@$(AR) rcs $@ $^

$(FUZZERS): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/fuzzed.a
	@echo "  link $@"
	@$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_SUPPORT:.o=.d)
