# HTCondor's commands, in a folder of their own so that they never hide a real HTCondor.

COMPAT_TOOLS := set_memory $(addprefix condor_,submit submit_dag q qedit hold release rm status \
	history wait prio suspend continue vacate_job version)

all: $(addprefix $(BUILD)/compat/,$(COMPAT_TOOLS))

$(BUILD)/compat/%: | $(BUILD)/jobfs
	@mkdir -p $(@D)
	@ln -sf ../jobfs $@
