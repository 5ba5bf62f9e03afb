# Other compilers and older systems. `make portable` gives one file that needs only glibc.

STATIC_LIBS := -Wl,-Bstatic -lfuse3 -lglib-2.0 -lpcre -lsqlite3 -lconfig -lpcre2-8 -ljansson \
	-Wl,-Bdynamic -lm -ldl -pthread
STATIC_PACKAGES := libfuse3 libglib2.0 libpcre3 libsqlite3 libconfig libpcre2 libjansson
MAKE_IN_DEBIAN11 = scripts/in-debian11 $(BUILD)/debian11 make --no-print-directory -j$(JOBS) \
	BUILD=/mnt CFLAGS='$(CFLAGS)' WERROR=$(WERROR) LIBS='$(STATIC_LIBS)'

.PHONY: portable check-portable check-clang check-logout

portable:
	@$(MAKE_IN_DEBIAN11) all
	@scripts/in-debian11 $(BUILD)/debian11 strip -o /mnt/stripped /mnt/jobfs
	@install -D $(BUILD)/debian11/stripped $(BUILD)/portable/jobfs
	@scripts/in-debian11 $(BUILD)/debian11 tail -n +1 /usr/share/common-licenses/LGPL-2.1 \
		$(STATIC_PACKAGES:%=/usr/share/doc/%-dev/copyright) | cat LICENSE - >$(BUILD)/portable/LICENSES
	@echo "  made $(BUILD)/portable/jobfs"

check-portable: portable
	@$(MAKE_IN_DEBIAN11) $(TEST_PROGRAMS:$(BUILD)/%=/mnt/%)
	@BUILD="$(abspath $(BUILD))/debian11" PORTABLE="$(abspath $(BUILD))/portable/jobfs" \
		tests/run portable mount examples:the_readme_example

# Clang's warnings do not depend on the optimiser.
check-clang:
	@scripts/install-packages build clang
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/clang CC=clang CFLAGS=-O0 all

# Logging out of ssh, and the units, in a virtual machine that boots Debian 11 with all of systemd.
check-logout:
	@scripts/install-packages vm
	@rm -rf $(BUILD)/debian11/installed
	@$(MAKE_IN_DEBIAN11) install $(TEST_PROGRAMS:$(BUILD)/%=/mnt/%) MANUALS= DESTDIR=/mnt/installed
	@root=$$(scripts/install-debian11 login) && BUILD="$(abspath $(BUILD))/debian11" \
		VM_ROOT=$$root tests/vm/run packaging/systemd/logout-plan
