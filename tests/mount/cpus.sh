# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand these
# What a job is told of its CPUs, and its share of them.
. tests/lib.sh

test_variables() {
    mount_tree
    unset OMP_NUM_THREADS MKL_NUM_THREADS
    local show=(sh -c 'echo $JOBFS_CPUS $JOBFS_MEMORY_MIB ${OMP_NUM_THREADS-no} ${MKL_NUM_THREADS-no}')
    assert_eq "$(jobfs run -w -m 100M "${show[@]}")" '1 100 no no'
    assert_eq "$(jobfs run -w -m 100M -c 1 "${show[@]}")" '1 100 1 1'
    assert_eq "$(OMP_NUM_THREADS=7 jobfs run -w -m 1G -c 3 "${show[@]}")" '3 1024 7 3'
    assert_eq "$(jobfs run -w -c 3 jobfs run -w -m 50M -c 2 "${show[@]}")" '2 50 2 2'
    assert_ends "$(submit 'RequestCpus=1 echo $OMP_NUM_THREADS >line')" completed
    assert_reads line 1
    jobfs diff 1.0
    assert_fails jobfs diff 2.0
    assert_has "$SCRATCH/output" '^\$OMP_NUM_THREADS'
    assert_has "$SCRATCH/output" '^\$JOBFS_CPUS'
}

# weighs PID CPUS
weighs() {
    local v1 v2
    v1=$(sed -nE 's/^[0-9]+:([a-z]+,)*cpu(,[a-z]+)*://p' "/proc/$1/cgroup")
    v2=$(sed -n 's/^0:://p' "/proc/$1/cgroup")
    if [[ ${v1##*/} == jobfs-* ]]; then
        reads "/sys/fs/cgroup/cpu$v1/cpu.shares" $(($2 * 1024))
    else
        reads "/sys/fs/cgroup$v2/cpu.weight" $(($2 * 100))
    fi
}

test_time_is_shared_by_request() {
    mount_tree
    need_cgroups
    if [[ $(status_of enforce) == *v1 ]]; then
        [ -w "/sys/fs/cgroup/cpu$(sed -nE 's/^[0-9]+:cpu(,[a-z]+)*://p' /proc/self/cgroup)" ]
    else
        has "$(status_of enforce_reason | sed 's/.* in //')/cgroup.controllers" '\<cpu\>'
    fi || skip "no cpu controller can be had here"
    jobfs run -c 3 sh -c 'gate go & echo $! >three; wait'
    jobfs run sh -c 'echo $$ >one; until test -e go.open; do :; done'
    eventually test -s three -a -s one
    eventually weighs "$(cat three)" 3
    eventually weighs "$(cat one)" 1
    open_gate go
    jobfs wait
}
