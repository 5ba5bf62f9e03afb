# shellcheck shell=bash
# What is particular to Slurm.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

# slurm_says JOB FORMAT
slurm_says() { squeue --noheader --array --jobs "$(engine_id "$1")" --format "$2"; }

test_machines() {
    mount_pool
    assert_eq "$(ls "$Q/slots")" $'node1\nnode2'
    assert_reads "$Q/slots/node1/TotalMemory" 2048
    assert_reads "$Q/slots/node1/+Partitions" main
    assert_refused EACCES "$Q/slots/node1/ctl" drain
    assert_refused EACCES "$Q/slots/node1/Start" false

    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=picky Requirements=Machine==\"node2\" echo $SLURMD_NODENAME' >/dev/null
    assert_ends picky completed
    assert_reads "$Q/jobs/picky/stdout" node2
    assert_reads "$Q/jobs/picky/LastRemoteHost" node2
    submit 'Name=lost +Partition=none true' >/dev/null
    assert_has "$Q/jobs/lost/why" 'never start.*no machine is in the partition'
}

test_settings_pass_through() {
    mount_pool 'account = "lab"; partition = "main";'
    submit "Name=a RequestCpus=2 RequestMemory=70 +TimeLimit=30 JobPrio=-4 $PARKED true" >/dev/null
    assert_eq "$(slurm_says a '%a %P %c %m %l %y')" 'lab main 2 70M 30:00 4'
    eventually has "$Q/jobs/a/why" 'earliest start time has not come \(BeginTime\)'
    assert_has "$Q/queue" 'not yet: in Slurm \(BeginTime\)'

    local id
    id=$(engine_id a)
    put "$Q/jobs/a/+Tag" 'nothing to Slurm'
    assert_has "$Q/jobs/a/why" 'waits in the queue of Slurm'
    put "$Q/jobs/a/+Account" 'other; --wrap=x'
    eventually engine_lacks "$id"
    eventually has "$Q/jobs/a/why" 'waits in the queue of Slurm'
    assert_eq "$(slurm_says a %a)" 'other; --wrap=x'
}

test_refusals_hold_only_their_job() {
    mount_pool
    cat >"$Q/run" <<'END'
Name=feature +Constraint=none true
Name=reserved +SbatchOptions=--wra=date true
Name=input In=missing cat
Name=fine true
END
    jobfs run ./missing >/dev/null
    printf '%s\n' 'executable = /bin/true' 'container_image = missing.sif' queue >"$Q/submit"
    assert_ends feature held
    assert_has "$Q/jobs/feature/why" '^held: Slurm refused it: Invalid feature'
    rm "$Q/jobs/feature/+Constraint"
    assert_ends feature completed
    assert_ends reserved held
    assert_has "$Q/jobs/reserved/why" '--wrap, which jobfs must control'
    assert_ends input held
    assert_reads "$Q/jobs/input/HoldReasonCode" 8
    assert_ends fine completed
    assert_ends 5.0 held
    assert_has "$Q/jobs/5.0/why" 'cannot run ./missing'
    if ! command -v apptainer singularity >/dev/null; then
        assert_ends 6.0 held
        assert_has "$Q/jobs/6.0/why" 'cannot run the container missing.sif'
    fi
}

test_one_array_for_a_cluster() {
    mount_pool
    printf '%s\n' 'executable = /bin/true' '+SbatchOptions = "--begin=now+1day"' 'queue 30' >"$Q/submit"
    local id
    id=$(engine_id 1.0)
    assert_eq "$(engine_id 1.29)" "${id%_0}_29"
    scancel "${id%_0}_7"
    assert_ends 1.7 removed
    assert_reads "$Q/jobs/1.8/state" idle
}

test_the_array_does_not_show() {
    mount_pool
    printf '%s\n' 'executable = /usr/bin/env' 'queue 2' 'environment = SLURM_ARRAY_TASK_ID=77' queue >"$Q/submit"
    assert_ends 1.1 completed
    assert_ends 1.2 completed
    assert_eq "$(grep -h ^SLURM_ARRAY "$Q"/jobs/1.[12]/stdout)" SLURM_ARRAY_TASK_ID=77
}

test_usage_of_short_and_shared() {
    mount_pool
    printf '%s\n' 'Name=short RequestMemory=500 hog 120' \
        'Name=two RequestMemory=500 hog -g two 60 & hog -g two 60; wait' >"$Q/run"
    assert_ends short completed
    assert_between "$(cat "$Q/jobs/short/MemoryUsage")" 110 130
    eventually has "$Q/jobs/two/MemoryUsage" '^12[0-9]$'
    open_gate two
    assert_ends two completed
}

test_signal_and_suspend() {
    mount_pool
    submit 'Name=a trap "exit 5" USR1; touch ready; while :; do sleep 0.1; done' >/dev/null
    await a running
    assert_refused EBUSY "$Q/jobs/a/ctl" suspend
    assert_has "$Q/error" 'lets no owner suspend'
    eventually test -e ready
    put "$Q/jobs/a/ctl" 'signal USR1'
    assert_ends a failed
    assert_reads "$Q/jobs/a/ExitCode" 5
}

test_state_is_tied_to_its_engine() {
    mount_pool
    engine_id "$(submit "$PARKED true")" >/dev/null
    configure </dev/null
    assert_refused EINVAL "$Q/ctl" reload
    jobfs unmount "$Q"
    assert_fails mount_tree
    assert_has "$SCRATCH/output" 'jobs that are with the engine "slurm"'
    mount_pool
}

# as USER COMMAND...
as() { setpriv --reuid "$1" --regid "$1" --init-groups env -C / "${@:2}"; }

# The checkout may be out of an ordinary user's reach.
open_to_users() {
    need_root
    chmod 755 "$SCRATCH"
    chmod 777 "$WORK"
    install -D "$BUILD/jobfs" "$SCRATCH/bin/jobfs"
}

test_ordinary_user() {
    open_to_users
    local home=$WORK/home
    install -d -o pool1 "$home" "$home/q"
    echo 'pool = { engine = "slurm"; poll_interval = 1; };' >"$home/conf"
    as pool1 "$SCRATCH/bin/jobfs" mount "$home/q" -c "$home/conf" --state "$home/state %j"
    at_exit as pool1 "$SCRATCH/bin/jobfs" unmount "$home/q"
    as pool1 sh -c "echo 'Name=me id -un' >$home/q/run"
    assert_eq "$(as pool1 cat "$home/q/wait/me" "$home/q/jobs/me/stdout")" $'completed\npool1'
}

test_shared_tree_submits_as_the_owner() {
    open_to_users
    mount_pool '' --shared
    as pool1 sh -c "echo 'Name=one id -un' >$Q/run"
    as pool2 sh -c "echo 'Name=two $PARKED true' >$Q/run"
    assert_ends one completed
    assert_reads "$Q/jobs/one/stdout" pool1
    assert_eq "$(slurm_says two %u)" pool2
    assert_fails as pool1 sh -c "cat $STATE/pool/$(slurm_says two %j | sed 's/^two\.//')/0.job"
    assert_has "$SCRATCH/output" 'Permission denied'
}
