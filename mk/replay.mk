# `make bench-replay TRACE=file.csv` replays a trace of jobs through the estimator.

.PHONY: bench-replay
bench-replay: $(BUILD)/bench/replay
	@$< "$(or $(TRACE),$(error name the trace: make bench-replay TRACE=file.csv))"

test-programs: $(BUILD)/bench/replay

$(BUILD)/bench/replay: $(BUILD)/obj/bench/replay.o $(ARCHIVE)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/obj/bench/replay.d
