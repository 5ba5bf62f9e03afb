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
# A newer compiler's warning must not stop a user's build, so only the checks make it an error.
export WERROR ?= $(if $(filter check% test% lint,$(MAKECMDGOALS)),-Werror)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat-security $(WERROR)
TYPE_CHECKS := -Wconversion -Wmissing-prototypes

# _FORTIFY_SOURCE needs the optimiser and hides calls from the sanitizers. A level that the
# compiler or the caller sets is kept.
PREDEFINED := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c /dev/null 2>/dev/null)
predefined = $(filter $(1),$(PREDEFINED))
HARDENING := -fPIE -fstack-protector-strong \
	$(if $(call predefined,__x86_64__),-fstack-clash-protection -fcf-protection) \
	$(if $(call predefined,__aarch64__),-fstack-clash-protection -mbranch-protection=standard) \
	$(if $(SANITIZE)$(call predefined,_FORTIFY_SOURCE),, \
		$(if $(call predefined,__OPTIMIZE__),-D_FORTIFY_SOURCE=2))
LINK_HARDENING := -pie -Wl,-z,relro,-z,now,-z,noexecstack
# gcc 10 finds fields missing wherever a designated initializer holds another.
WARNINGS += $(if $(findstring __GNUC__ 10,$(PREDEFINED)),-Wno-missing-field-initializers)

SOURCES := $(sort $(shell find conf exec sched fs -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
ARCHIVE := $(BUILD)/libjobfs.a

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/jobfs

$(BUILD)/jobfs: $(OBJECTS)
	@echo "  link $@"
	@$(CC) $(LINK_HARDENING) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

$(ARCHIVE): $(filter-out %/fs/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@pkg-config --exists $(PACKAGES) || { echo "Libraries are missing: run 'make packages'"; exit 1; }
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(TYPE_CHECKS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) \
		-MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d)
