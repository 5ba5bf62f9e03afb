# `make` builds build/jobfs. `make demo` and `make check` first install the packages they lack.
# Sources are found by folder, so a new file needs no line here. mk/ has the other targets.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

PACKAGES := fuse3 glib-2.0 sqlite3 libconfig libpcre2-8 jansson
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
LIBS := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DFUSE_USE_VERSION=35 \
	-DJOBFS_VERSION='"$(VERSION)"' -iquote . $(PACKAGE_FLAGS)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Werror
TYPE_CHECKS := -Wconversion -Wmissing-prototypes

SOURCES := $(sort $(shell find conf exec sched fs -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
ARCHIVE := $(BUILD)/libjobfs.a

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/jobfs

$(BUILD)/jobfs: $(OBJECTS)
	@echo "  link $@"
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

$(ARCHIVE): $(filter-out %/fs/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@pkg-config --exists $(PACKAGES) || { echo "Libraries are missing: run 'make packages'"; exit 1; }
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(TYPE_CHECKS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d)
