# shellcheck shell=bash disable=SC2016 # the jobs expand what is in single quotes
# What batch scripts from real sites rely on.
. tests/lib.sh
PATH=$BUILD/slurm:$PATH

test_a_login_shell_keeps_the_commands() {
    mount_tree
    echo 'PATH=/usr/bin:/bin' >.bash_profile
    printf '#!/bin/bash -l\n#SBATCH -o out\nsrun echo "a  b"; squeue -h -o %%T' >job.sh
    HOME=$WORK sbatch -W job.sh
    assert_eq "$(tail -n 2 out)" $'a  b\nRUNNING'
}

test_a_job_knows_its_machine_and_its_end() {
    mount_tree --cpus 6
    sbatch -W -o out --exclusive -c 2 -t 5 --wrap 'echo $SLURM_TASKS_PER_NODE $((SLURM_JOB_END_TIME - SLURM_JOB_START_TIME))
        squeue -h -o %C; scontrol show hostnames | grep -cx $SLURMD_NODENAME'
    assert_reads out $'3 300\n6\n1'
}

test_mpiexec_starts_the_tasks_of_mpi() {
    mount_tree
    mkdir bin
    printf '#!/bin/sh\nn=$2; shift 2; for i in $(seq 0 $((n - 1))); do PMI_RANK=$i "$@" || exit; done\n' >bin/mpiexec
    printf '#!/bin/sh\necho "$SLURM_PROCID/$SLURM_NTASKS $1"\n' >program
    chmod +x bin/mpiexec program
    PATH=$WORK/bin:$PATH sbatch -W -o out -n 2 --wrap 'srun --mpi=pmix program "a  b"; ! srun --mpi=pmi2 -l true 2>refused'
    assert_reads out $'0/2 a  b\n1/2 a  b'
    assert_has refused 'none of --label'
    assert_fails env PATH="$BUILD/slurm" srun -n 2 --mpi=pmix /bin/true
    assert_has "$SCRATCH/output" 'needs mpiexec'
}

test_an_array_has_failed_once_all_have_ended_and_one_has() {
    mount_tree
    sbatch -a 1-3 --wrap 'gate $SLURM_ARRAY_TASK_ID; [ $SLURM_ARRAY_TASK_ID != 2 ] || [ -e mended ]'
    sbatch -d afternotok:1 --wrap true
    for task in 1 2; do
        open_gate $task
        timeout "$DEADLINE" cat "$Q/wait/1.$task"
        assert_reads "$Q/jobs/2.0/state" idle
    done
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/jobs/2.0/state" idle
    open_gate 3
    assert_ends 2.0 completed

    touch mended
    put "$Q/jobs/1.2/ctl" rerun
    sbatch -d afternotok:1 --wrap true
    assert_ends 3.0 held
    rm mended
    put "$Q/jobs/1.2/ctl" rerun
    await 3.0 completed
}

test_steps_and_tasks_get_gpus_of_their_own() {
    configure <<<'machine = { cpus = 4; memory = "2G"; gpus = ["4", "6"]; };'
    mount_tree
    sbatch -o steps -n 3 --gres=gpu:2 --wrap 'for i in 1 2 3; do
        srun -n1 --gres=gpu:1 sh -c "mkdir \$CUDA_VISIBLE_DEVICES; gate \$CUDA_VISIBLE_DEVICES; rmdir \$CUDA_VISIBLE_DEVICES" &
        done; wait; srun -n1 printenv CUDA_VISIBLE_DEVICES; ! srun -n1 --gpus=3 true 2>refused'
    eventually test -e 4.reached -a -e 6.reached
    open_gate 4
    open_gate 6
    assert_ends 1.0 completed
    assert_reads steps 4,6
    assert_has refused 'Invalid generic resource'
    sbatch -W -o tasks -n 2 --gpus-per-task=1 --wrap 'srun -l printenv CUDA_VISIBLE_DEVICES | sort'
    assert_reads tasks $'0: 4\n1: 6'
    assert_eq "$(srun --gpus=2 printenv CUDA_VISIBLE_DEVICES)" 4,6
}

test_a_cancelled_worker_raises_what_its_kind_gets() {
    configure <<<'memory = { default_request = 30; };'
    mount_tree
    next_request() { cat "$Q/jobs/$(sbatch --parsable -H -J worker --wrap true).0/RequestMemory"; }
    cancel_after() {
        local id
        id=$(sbatch --parsable -J worker --mem 200 --wrap "hog -g $1 $1")
        eventually test -e "$1.reached"
        eventually has "$Q/jobs/$id.0/MemoryUsage" "^$(($1 / 10)).$"
        scancel "$id"
        assert_ends "$id.0" removed
    }
    cancel_after 10
    assert_eq "$(next_request)" 30
    cancel_after 60
    assert_between "$(next_request)" 60 90
}
