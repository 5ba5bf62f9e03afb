# The compiler does not list a file that the assembler includes.
$(BUILD)/obj/exec/pool/slurm/script.o: exec/pool/slurm/wrapper.sh
$(BUILD)/obj/exec/pool/bundle/task_files.o: exec/pool/bundle/loop.sh
