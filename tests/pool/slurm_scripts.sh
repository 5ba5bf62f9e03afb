# shellcheck shell=bash disable=SC2016 # the job expands what is in single quotes
# Our own sbatch, in front of the real one and ahead of it in PATH.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_a_script_is_passed_on() {
    PATH=$BUILD/slurm:$PATH
    mount_pool
    printf '%s\n' '#!/bin/bash' '#SBATCH -p main -A lab -N 2 -n 2 --mem=100 -a 4,7 -o out-%a' \
        'echo $SLURM_ARRAY_TASK_ID $SLURM_JOB_ACCOUNT $SLURM_CLUSTER_NAME' \
        'srun printenv SLURMD_NODENAME | sort' >job.sh
    timeout "$DEADLINE" sbatch -W job.sh
    assert_reads out-7 $'7 lab small\nnode1\nnode2'
    assert_eq "$(sacct -nXP -o JobID,State)" $'1_4|COMPLETED\n1_7|COMPLETED'
}
