# shellcheck shell=bash
# Slurm with settings that real sites have.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

CONF=$POOL_DIR/etc/slurm/slurm.conf

nodes_are_idle() { [ "$(sinfo -h -N -o %t | grep -cx idle)" = 2 ]; }

# Ids go on, since a node runs no prolog for an id that it has seen in the last two minutes.
reread() {
    local next settings
    next=$(scontrol show config | awk '$1 == "NEXT_JOB_ID" { print $3 }')
    settings=$(grep -v ^FirstJobId= "$CONF")
    pool-queue stop
    printf '%s\n' "$settings" "FirstJobId=${next:?}" >"$CONF"
    rm -f "$POOL_DIR"/state/job_state*
    pool-queue start
    scontrol reconfigure
    scontrol update 'NodeName=node[1-2]' State=RESUME 2>/dev/null || true
    eventually nodes_are_idle
}

restore() { cat "$SCRATCH/slurm.conf" >"$CONF" && reread; }

# site SETTING...: until the test ends
site() {
    need_root
    cp "$CONF" "$SCRATCH/slurm.conf"
    at_exit restore
    printf '%s\n' "$@" >>"$CONF"
    reread
}

test_a_failed_prolog_harms_no_other_task() {
    # shellcheck disable=SC2016 # the prolog's
    printf '#!/bin/sh\n[ "$SLURM_JOB_ID" != "$(cat %s)" ]\n' "$WORK/doomed" >prolog
    chmod +x prolog
    site "Prolog=$WORK/prolog"
    scontrol update PartitionName=main State=DOWN
    mount_pool
    printf '%s\n' "executable = $(command -v gate)" 'arguments = go' 'getenv = true' 'queue 4' >"$Q/submit"
    local id job
    id=$(engine_id 1.3)
    echo "${id%_*}" >doomed
    scontrol update PartitionName=main State=UP

    assert_ends 1.3 held
    assert_has "$Q/jobs/1.3/why" 'could not be started'
    open_gate go
    for job in 1.0 1.1 1.2; do
        assert_ends $job completed
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
    done
}

test_a_full_slurm_takes_what_it_can() {
    site MaxJobCount=8 MinJobAge=2
    mount_pool
    submit 'Name=first gate never' >/dev/null
    await first running
    local id
    id=$(engine_id first)
    printf '%s\n' 'executable = /bin/true' 'queue 12' >"$Q/submit"
    eventually has "$Q/status" '^pool_problem .*(queue full|unable to accept)'
    put "$Q/jobs/first/ctl" remove
    eventually engine_lacks "$id"
    assert_ends 2.2 completed
}

test_the_largest_array_is_remembered() {
    site MaxArraySize=4
    count_calls sbatch
    mount_pool
    printf '%s\n' 'executable = /bin/true' '+SbatchOptions = "--begin=now+1day"' 'queue 24' >"$Q/submit"
    engine_id 1.23 >/dev/null
    assert_eq "$(calls_of sbatch)" 7
}
