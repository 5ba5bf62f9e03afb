# Tests, sanitizers and linters. TESTS= and FILES= narrow `make test` and `make lint`.

TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
FILES ?= $(shell git ls-files --cached --others --exclude-standard)
C_FILES = $(filter %.c %.h,$(wildcard $(FILES)))
SHELL_FILES = $(shell grep -lE '^\#(!/.*[/ ](ba)?sh$$| shellcheck shell=)' /dev/null \
	$(filter-out %.c %.h %.md,$(wildcard $(FILES))))

.PHONY: packages demo check check-collisions test test-programs check-sanitized lint format
.SECONDARY: $(TEST_SUPPORT) $(UNIT_TESTS:=.o)

# Prints a start for PATH. Only root may use criu, and without it there may still be swap.
OWN_CRIU := [ "$$(id -u)" != 0 ] || scripts/install-criu | tr '\n' :

packages:
	@scripts/install-packages build

demo:
	@scripts/install-packages build demo
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PATH="$(abspath $(BUILD)):$$($(OWN_CRIU))$$PATH" examples/demo.sh

check:
	@scripts/install-packages build demo test
	@$(MAKE) --no-print-directory -j$(JOBS) test

test: all test-programs
	@BUILD="$(abspath $(BUILD))" tests/run $(TESTS)

# 1,000 seeded collisions of real processes, in four trees at once, since they mostly wait.
check-collisions: all $(TEST_PROGRAMS)
	@export PATH="$$($(OWN_CRIU))$$PATH" BUILD="$(abspath $(BUILD))" COLLISIONS=250 TEST_TIMEOUT=7200; \
		seq 1 250 1000 | xargs -P 4 -I @ env FIRST_SEED=@ \
		tests/run collisions:peaks_of_three_times_the_machine_cost_no_restart

test-programs: $(UNIT_TESTS) $(TEST_PROGRAMS)

check-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' check

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O0 -g $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/tests/support.a: $(TEST_SUPPORT)
	@rm -f $@
	@$(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/support.a $(ARCHIVE)
	@$(CC) $(SANITIZE) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

# These run as jobs. A sanitizer would distort the memory that they are there to use.
$(TEST_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O1 -pthread $(PRELOADED) -o $@ $<
$(BUILD)/tests/programs/lib%: PRELOADED := -shared -fPIC -Wl,--no-as-needed -ldl

# check-rooms reads the objects that `make check` goes on to use, so it is left out with FILES=.
# The analyzer's default depth would take most of CI's time.
lint:
	$(if $(C_FILES),@clang-format --dry-run --Werror $(C_FILES))
	$(if $(SHELL_FILES),@printf '%s\n' $(SHELL_FILES) | xargs -P$(JOBS) -n8 shellcheck)
ifeq ($(origin FILES),file)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@BUILD=$(BUILD) scripts/check-rooms
endif
	@scripts/check-attributes
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -r -P$(JOBS) -I{} clang-tidy --quiet {} -- \
		$(LANGUAGE) -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=10000

format:
	@clang-format -i $(C_FILES)

-include $(TEST_SUPPORT:.o=.d) $(UNIT_TESTS:=.d)
