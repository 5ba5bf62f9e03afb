# shellcheck shell=bash disable=SC2016 # the jobs expand what is in single quotes
# Batch scripts and Slurm's commands, where there is no real answer to compare with: the tree's own
# ways in, what jobfs does better, and what needs Slurm's accounting database or minutes of time.
. tests/shared-lib.sh
PATH=$BUILD/slurm:$PATH

# assert_accounted JOB TEXT
assert_accounted() {
    timeout "$DEADLINE" cat "$Q/wait/${1%_*}" >/dev/null
    assert_eq "$(sacct -nXP -j "$1" -o State,ExitCode)" "$2"
}

test_every_way_in_reads_the_directives() {
    mount_tree
    printf '\xef\xbb\xbf#!/bin/sh\r\n# Remark\r\n#SBATCH -J sweep -a 3,5 --mem=70 # why\r\n#SBATCH -p gpu -A lab\r\necho "$SLURM_ARRAY_TASK_ID"' >job.sh
    cat job.sh >"$Q/submit"
    eventually test -e "$Q/jobs/1.5"
    assert_eq "$(jobfs submit job.sh | xargs)" '2.3 2.5'
    assert_eq "$(sbatch job.sh)" 'Submitted batch job 3'
    while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <job.sh >"$Q/submit"
    eventually test -e "$Q/jobs/4.5"
    for cluster in 1 2 3 4; do
        assert_ends "$cluster.5" completed
        assert_reads "slurm-${cluster}_5.out" 5
        assert_eq "$(cd "$Q/jobs/$cluster.3" && cat RequestMemory +Partition +Account Kind | xargs)" '70 gpu lab sweep'
    done
    jobfs submit --dry-run job.sh >jobs.json
    assert_has jobs.json '"ArrayTask": 5'
}

test_lines_may_end_in_a_bare_cr() {
    mount_tree
    printf '#!/bin/sh\r#SBATCH -o out\recho one\recho two\n' | sbatch -W
    printf '#!/bin/sh\n#SBATCH -o kept\necho "a\rb"\n' | sbatch -W
    assert_reads out $'one\ntwo'
    assert_reads kept $'a\rb'
}

test_bad_directives_fail_the_write() {
    mount_tree
    printf '#!/bin/sh\n#SBATCH --nodes=2\ntrue\n' >job.sh
    assert_fails cp job.sh "$Q/submit"
    assert_has "$Q/error" 'asks for 2 nodes, and there is one'
    for option in --mem=1T -c99 --gpus=1 --reboot -dafterok:7 '-dafterok:1?afterok:2'; do
        assert_fails sbatch "$option" --wrap true
        assert_has "$SCRATCH/output" '^sbatch: error: '
    done
    assert_eq "$(ls "$Q/jobs")" ''
}

test_a_submit_file_may_start_like_a_script() {
    mount_tree
    printf '#!/bin/bash\n# Remark\nexecutable = /bin/true\n#SBATCH -J late\nqueue 2\n' >job.sub
    assert_eq "$(jobfs submit job.sub | xargs)" '1.0 1.1'
}

test_a_long_script_arrives_whole() {
    mount_tree
    { echo '#!/bin/sh' && echo 'cat "$0"; env | grep -c "^JOBFS_[SL][CA]"; exit 0' && yes '# é %s \n $x' | head -n 40000; } >job.sh
    sbatch -W -o out job.sh
    echo 0 >>job.sh
    cmp job.sh out
    head -c 1000000 /dev/zero | tr '\0' '#' >>job.sh
    assert_fails sbatch job.sh
    assert_has "$SCRATCH/output" 'at most 1000000 bytes'
}

test_mem_is_where_a_job_starts() {
    mount_tree --memory 200M
    sbatch -W --mem=20 --wrap 'hog 80'
    assert_reads "$Q/jobs/1.0/NumJobStarts" 1
    assert_between "$(sacct -nP -j 1.batch -o MaxRSS | tr -d K)" 80000 110000
    assert_fails sbatch -W --mem=20 --wrap 'hog 400'
    assert_accounted 2 'OUT_OF_MEMORY|0:125'
}

test_a_key_makes_mem_a_hard_limit() {
    configure <<<'memory = { hard_sbatch_limit = true; };'
    mount_tree
    sbatch --mem=20 --wrap 'hog 80 sleep 60'
    assert_accounted 1 'OUT_OF_MEMORY|0:125'
    sbatch -d afternotok:1 -W --wrap true
}

test_a_job_is_warned_and_times_out() {
    mount_tree
    printf '#!/bin/bash\n#SBATCH -t 1 --signal=B:USR1@1 -o out\ntrap "echo warned" USR1\ngate x &\nwait\nkill -0 $! && echo alive; wait\n' >job.sh
    sbatch -H job.sh
    echo 2 >"$Q/jobs/1.0/AllowedExecuteDuration"
    scontrol release 1
    assert_accounted 1 'TIMEOUT|0:0'
    assert_reads out $'warned\nalive'
}

test_an_srun_that_is_stopped_exits_as_terminated() {
    mount_tree
    { srun -t 1 gate late || echo $?; } >timed-out &
    { eventually test -e late.reached && srun gate early || echo $?; } >cancelled &
    eventually test -e early.reached
    put "$Q/jobs/1.0/AllowedExecuteDuration" 1
    scancel 2
    eventually reads timed-out 143
    eventually reads cancelled 143
    assert_eq "$(srun sh -c 'exit 125' || echo $?)" 125
}

test_a_deadline_ends_jobs_that_wait_and_jobs_that_run() {
    mount_tree
    sbatch --deadline=now+1hour -t 30 -b now+10minutes --wrap true
    sbatch --deadline=now+1hour --wrap 'gate x'
    await 2.0 running
    scontrol update JobId=1 TimeLimit=+60
    assert_accounted 1 'DEADLINE|1:0'
    put "$Q/jobs/2.0/+SlurmDeadline" 1
    assert_accounted 2 'TIMEOUT|0:0'
}

test_a_delay_counts_from_the_start_of_the_other_job() {
    mount_tree
    sbatch -H --wrap 'gate x'
    sbatch -d after:1+2 --wrap true
    assert_fails sbatch -d after:1+2:2+3 --wrap true
    assert_has "$SCRATCH/output" 'the same .MINUTES'
    scontrol release 1
    await 1.0 running
    eventually has "$Q/jobs/2.0/ad" "^StartAfter = $(($(cat "$Q/jobs/1.0/JobStartDate") + 120))$"
    assert_reads "$Q/jobs/2.0/state" idle
    scontrol update JobId=2 Dependency=
    assert_ends 2.0 completed
}

test_a_job_that_cannot_start_fails() {
    mount_tree
    assert_fails sbatch -W -o missing/out --wrap true
    assert_accounted 1 'FAILED|0:53'
    assert_has "$Q/jobs/1.0/why" missing/out
}

test_accounting() {
    mount_tree
    sbatch -W -J 'a long name' -A lab --wrap true
    sbatch -H -a 0-3 --wrap true
    scancel 2_1
    assert_eq "$(sacct -j 1)" "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode 
------------ ---------- ---------- ---------- ---------- ---------- -------- 
1            a long na+       main        lab          1  COMPLETED      0:0 
1.batch           batch                   lab          1  COMPLETED      0:0 "
    assert_eq "$(sacct -X --parsable2 --clusters all --noheader --format=JobID,State --starttime "$(date -d '-2 days' +%FT%H:00)" --endtime now --name wrap)" \
        "2_[0]|PENDING
2_1|CANCELLED by $(id -u)
2_[2-3]|PENDING"
    assert_eq "$(sacct -X --noheader --format=jobid,state%20 --job 1 -S 1970-01-01 | xargs)" '1 COMPLETED'
    assert_eq "$(sacct -nXp -S now-1hour -s CD -o jobidraw)" '1|'
    assert_eq "$(sacct -n -E 2001-01-01)" ''
    assert_eq "$(squeue -h -j "$(sacct -nP -j 2_3 -o JobIDRaw)" -o %i)" 2_3
    assert_eq "$(sacctmgr -n -s list user "$(id -un)" format=account%256 | xargs)" 'lab default'
    rmdir "$Q/jobs/1.0"
    assert_eq "$(sacct -nXP -j 1 -o State)" COMPLETED
}

test_requeue() {
    mount_tree
    sbatch -W -o out --open-mode=append --wrap 'echo "run $SLURM_RESTART_COUNT"; [ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; gate x; }'
    assert_reads out $'run \nrun 1'
}

test_steps_wait_for_cpus() {
    mount_tree
    sbatch -W -n 2 --wrap 'for i in 1 2 3 4 5; do srun -n1 --exclusive sh -c "mkdir in$i; ls -d in? | wc -l >>counts; sleep 0.1; rmdir in$i" & done; wait'
    assert_eq "$(wc -l <counts)" 5
    assert_between "$(sort -n counts | tail -n 1)" 1 2
}

test_singleton() {
    mount_tree
    sbatch -J chain --wrap 'gate first'
    sbatch -J chain -d singleton --wrap true
    await 1.0 running
    assert_eq "$(squeue -h -j 2 -o '%T %r')" 'PENDING Dependency'
    open_gate first
    assert_ends 2.0 completed
}

test_kinds() {
    mount_tree
    kind() { cat "$Q/jobs/$(sbatch --parsable -H "$@").0/Kind"; }
    printf '#!/bin/sh\n# properties = {"type": "single", "rule": "sort", "local": false}\ntrue\n' >snakejob.sort.3.sh
    assert_eq "$(kind -J 0b1c2d3e-1111-4222-8333-944445555666 --comment rule_map_reads_wildcards_A --wrap true)" map_reads
    assert_eq "$(kind --wrap "python -m snakemake --target-jobs 'call:sample=A'")" call
    assert_eq "$(kind snakejob.sort.3.sh)" sort
    assert_eq "$(kind -J 'nf-ALIGN_(sample_1)' --wrap true)" ALIGN
    assert_eq "$(kind -J toil_job_12_merge --wrap true)" merge
    assert_eq "$(kind -J toil_job_12_None --wrap '_toil_worker split file:store x')" split
    assert_eq "$(kind -J parsl.htex.block-0.1798289001.25 --wrap true)" htex
    assert_eq "$(kind -J step2_sample_017 --wrap true)" step2_sample
}

test_learning_sees_through_srun() {
    mount_tree
    sbatch -W --wrap 'srun -n 1 --cpu-bind=q hog 40'
    assert_between "$(cat "$Q/jobs/$(submit 'hog 40')/RequestMemory")" 40 120
}

test_our_engine_does_not_take_them_for_slurm() {
    configure <<<'pool = { engine = "slurm"; };'
    assert_fails env PATH="$BUILD/slurm:$BUILD" jobfs mount "$Q" --state "$STATE" -c "$SCRATCH/jobfs.conf"
    assert_has "$SCRATCH/output" 'no sbatch in PATH'
}

test_ordinary_users() {
    mount_shared
    cp -a "$BUILD/jobfs" "$BUILD/slurm" "$SCRATCH"
    local setup="export JOBFS=$Q PATH=$SCRATCH/slurm:\$PATH"
    as 61001 "$setup; printf '#!/bin/sh\n#SBATCH -o %%u\nsrun id -u' | sbatch -W; sbatch -H --wrap true; srun id -u >>61001"
    assert_reads 61001/61001 $'61001\n61001'
    assert_fails as 61002 "$setup; scancel 2"
    assert_has "$SCRATCH/output" 'Access/permission denied'
    assert_eq "$(as 61002 "$setup; sacct -n; squeue -h -o '%i %u'")" '2 61001'
}

test_orders_reach_all_of_a_large_array() {
    mount_tree
    sbatch -b tomorrow -a 1-120 --wrap true
    scontrol hold 1
    assert_eq "$(squeue -h -o '%i %r')" '1_[1-120] JobHeldUser'
    scontrol release 1
    assert_eq "$(squeue -h -o '%i %r')" '1_[1-120] BeginTime'
    scancel 1
    assert_eq "$(status_of removed)" 120
}
