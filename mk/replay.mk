# `make bench-replay TRACE=file.csv` replays a trace of peaks through the estimator.
# `make bench-pack TRACE=file.csv CPUS=64 MEMORY=100G` replays one of curves through the scheduler.

REPLAY_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,bench/replay bench/csv)
PACK_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,bench/pack/pack bench/pack/trace bench/csv \
	tests/support/simulation tests/support/simulation_executor)
named_trace = "$(or $(TRACE),$(error name the trace: make $@ TRACE=file.csv))"

.PHONY: bench-replay bench-pack
bench-replay: $(BUILD)/bench/replay
	@$< $(named_trace)

bench-pack: $(BUILD)/bench/pack
	@$< $(named_trace) "$(or $(CPUS),64)" "$(or $(MEMORY),100G)" "$(or $(REQUEST),peak)"

test-programs: $(BUILD)/bench/replay $(BUILD)/bench/pack

$(BUILD)/bench/replay: $(REPLAY_OBJECTS) $(ARCHIVE)
$(BUILD)/bench/pack: $(PACK_OBJECTS) $(ARCHIVE)
$(BUILD)/bench/replay $(BUILD)/bench/pack:
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(REPLAY_OBJECTS:.o=.d) $(PACK_OBJECTS:.o=.d)
