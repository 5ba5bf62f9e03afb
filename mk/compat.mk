# HTCondor's commands and Slurm's, each in a folder of their own so that they hide no real ones.

COMPAT_TOOLS := set_memory $(addprefix condor_,submit submit_dag q qedit hold release rm status \
	history wait prio suspend continue vacate_job version)

SLURM_TOOLS := sbatch srun squeue scancel sacct sacctmgr sinfo scontrol
TOOL_LINKS := $(COMPAT_TOOLS:%=$(BUILD)/compat/%) $(SLURM_TOOLS:%=$(BUILD)/slurm/%)

all: $(TOOL_LINKS)

$(TOOL_LINKS): | $(BUILD)/jobfs
	@mkdir -p $(@D)
	@ln -sf ../jobfs $@
