# Installing: PREFIX is where jobfs will run from, and DESTDIR is put before every path.

PREFIX ?= /usr/local
# Empty, it leaves out the manual pages, and the need for their converter.
MANUALS ?= jobfs.1 jobfs.conf.5 jobfs.7
# In a home directory, systemd looks for units under share/ alone.
USER_UNITS := $(if $(filter /usr /usr/local,$(PREFIX)),lib,share)/systemd/user
INSTALL_ROOT = $(DESTDIR)$(if $(filter /%,$(firstword $(PREFIX))),$(PREFIX),$(error \
	PREFIX must start with /, unlike "$(PREFIX)"))
MANUAL_FILES := $(addprefix $(BUILD)/man/,$(MANUALS))

.PHONY: man install uninstall deb check-systemd install-test-packages

man: $(MANUAL_FILES)

$(MANUAL_FILES) &: $(wildcard packaging/man/* docs/*.md) Makefile
	@command -v lowdown >/dev/null || scripts/install-packages manual
	@mkdir -p $(BUILD)/man
	@for page in $(MANUALS); do echo "  man $$page"; \
		packaging/man/make-page $$page $(VERSION) $(BUILD)/man || exit; done

# install_filled FILE PATH
install_filled = sed 's|@PREFIX@|$(PREFIX)|g' $(1) | install -D -m 644 /dev/stdin "$(INSTALL_ROOT)/$(2)"
# What examples/pool/ runs to get its engines.
POOL_SCRIPTS := $(addprefix scripts/,install-packages install-unpacked install-htcondor-daemons \
	dnf-names packages)

install: all man
	@echo "  install into $(INSTALL_ROOT)"
	@install -D $(BUILD)/jobfs "$(INSTALL_ROOT)/bin/jobfs"
	@install -D -t "$(INSTALL_ROOT)/lib/jobfs" packaging/systemd/await-tree \
		packaging/systemd/park-jobs
	@ln -sfn ../../bin/jobfs "$(INSTALL_ROOT)/lib/jobfs/jobfs"
	@for folder in compat slurm; do install -d "$(INSTALL_ROOT)/lib/jobfs/$$folder" && \
		cp -Pf $(BUILD)/$$folder/* "$(INSTALL_ROOT)/lib/jobfs/$$folder" || exit; done
	@$(call install_filled,packaging/systemd/system.service,lib/systemd/system/jobfs.service)
	@$(call install_filled,packaging/systemd/user.service,$(USER_UNITS)/jobfs.service)
	@install -D -m 644 packaging/completion.bash \
		"$(INSTALL_ROOT)/share/bash-completion/completions/jobfs"
	@for page in $(MANUAL_FILES); do \
		$(call install_filled,$$page,share/man/man$${page##*.}/$$(basename $$page)) || exit; done
	@install -D -m 644 -t "$(INSTALL_ROOT)/share/doc/jobfs" README.md LICENSE
	@cp -r docs examples "$(INSTALL_ROOT)/share/doc/jobfs/"
	@install -d "$(INSTALL_ROOT)/share/doc/jobfs/examples/pool/scripts"
	@cp -r $(POOL_SCRIPTS) "$(INSTALL_ROOT)/share/doc/jobfs/examples/pool/scripts"
	@chmod -R u=rwX,go=rX "$(INSTALL_ROOT)/share/doc/jobfs"

uninstall:
	@echo "  uninstall from $(INSTALL_ROOT)"
	@for path in bin/jobfs lib/jobfs lib/systemd/system/jobfs.service $(USER_UNITS)/jobfs.service \
		share/bash-completion/completions/jobfs share/doc/jobfs \
		$(foreach page,$(MANUALS),share/man/man$(subst .,,$(suffix $(page)))/$(page)); do \
		rm -rf "$(INSTALL_ROOT)/$$path" || exit; done

deb:
	@scripts/install-packages build manual deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory -j$(JOBS) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/jobfs
	@packaging/deb/make-package $(BUILD)/deb $(VERSION) $(BUILD)

check: install-test-packages
install-test-packages:
	@scripts/install-packages manual deb install-test

# The units and fstab under a real systemd, in a virtual machine.
check-systemd:
	@scripts/install-packages build demo test manual vm
	@rm -rf $(BUILD)/installed
	@$(MAKE) --no-print-directory -j$(JOBS) install $(TEST_PROGRAMS) PREFIX=/usr/local \
		DESTDIR=$(BUILD)/installed
	@BUILD="$(abspath $(BUILD))" tests/vm/run packaging/systemd/test-plan
