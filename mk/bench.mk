# `make bench` times jobfs beside its peers. Its options are in docs/development/benchmarks.md.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/programs/*.c))

.PHONY: bench
bench: all $(BENCH_PROGRAMS)
	@BUILD="$(abspath $(BUILD))" bench/run $(ONLY)

test-programs: $(BENCH_PROGRAMS)

$(BUILD)/bench/programs/nullfs: BENCH_LIBS := $(shell pkg-config --libs fuse3 2>/dev/null)

$(BENCH_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -pthread -o $@ $< $(BENCH_LIBS)
