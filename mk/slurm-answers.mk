# tests/slurm/answers/ has what a real Slurm said to tests/slurm/cases.sh. These ask one again: to
# compare, and to record new cases.

ASK_SLURM := database=$$(scripts/install-unpacked slurm-accounting) && \
	POOL_SLOTS=8 examples/pool/slurm tests/slurm/ask-slurm "$$database"

.PHONY: check-slurm-answers slurm-answers

check-slurm-answers:
	@rm -rf $(BUILD)/slurm-answers && mkdir -p $(BUILD)/slurm-answers
	@$(ASK_SLURM) $(BUILD)/slurm-answers
	@diff -ru tests/slurm/answers $(BUILD)/slurm-answers

slurm-answers:
	@$(ASK_SLURM) tests/slurm/answers
