# The compiler does not list a file that the assembler includes.
$(BUILD)/obj/exec/pool/slurm/script.o: exec/pool/slurm/wrapper.sh
