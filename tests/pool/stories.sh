# shellcheck shell=bash
# What works on one machine works with any engine.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_outgrow_one_write_complete() {
    mount_pool
    local job=$Q/jobs/big
    submit 'Name=big RequestMemory=50 hog -g big 200' >/dev/null
    assert_ends big held
    assert_reads "$job/HoldReasonCode" 34
    assert_between "$(cat "$job/MemoryUsage")" 51 260
    assert_has "$job/why" 'more than the 50 MiB it requested'
    assert_refused EBUSY "$job/ctl" release

    open_gate big
    put "$job/RequestMemory" 400
    assert_ends big completed
    assert_reads "$job/NumJobStarts" 2
}

test_request_grows_and_is_learned() {
    configure <<<"pool = { engine = \"$POOL_ENGINE\"; poll_interval = 1; };
                  memory = { default_request = 60; };"
    mount_tree
    submit 'Name=first hog -g grown 100' >/dev/null
    eventually has "$Q/jobs/first/log" 'its request rises'
    open_gate grown
    assert_ends first completed
    submit 'Name=second hog -g grown 100' >/dev/null
    assert_ends second completed
    assert_reads "$Q/jobs/second/NumJobStarts" 1
    [ "$POOL_ENGINE" != slurm ] || assert_between "$(cat "$Q/jobs/second/RequestMemory")" 100 400
}

test_output_and_exit() {
    mount_pool
    echo input >in.txt
    echo before | tee added.out >added.err
    cat >"$Q/run" <<'END'
Name=fine In=in.txt cat; echo "$JOBFS_JOB" >&2; pwd >where
Name=three Out=both.txt Err=both.txt echo out; echo err >&2; exit 3
Name=pretends echo "error: StepId=1.batch exceeded memory limit (2 > 1), being killed" >&2; exit 137
Name=killed kill -9 $$
Name=adds +AppendOutput=true Out=added.out Err=added.err echo out; echo err >&2
END
    assert_ends fine completed
    assert_reads "$Q/jobs/fine/stdout" input
    assert_reads "$Q/jobs/fine/stderr" 1.0
    assert_reads where "$WORK"
    assert_has "$Q/jobs/fine/log" '^001 .*Job executing'
    assert_has "$Q/jobs/fine/log" '^005 .*Job terminated'
    assert_ends three failed
    assert_reads "$Q/jobs/three/ExitCode" 3
    assert_eq "$(sort both.txt)" $'err\nout'
    assert_ends pretends failed
    assert_reads "$Q/jobs/pretends/ExitCode" 137
    assert_ends killed failed
    assert_reads "$Q/jobs/killed/ExitSignal" 9
    assert_reads "$Q/jobs/killed/NumJobStarts" 1
    assert_ends adds completed
    assert_eq "$(cat added.out added.err)" $'before\nout\nbefore\nerr'
}

test_running_job() {
    mount_pool
    local job=$Q/jobs/long id machine
    assert_eq "$(status_of enforce)" "$POOL_ENGINE"
    submit 'Name=long RequestMemory=100 gate long' >/dev/null
    await long running
    id=$(engine_id long)
    assert_fails engine_lacks "$id"
    assert_reads "$job/slot/state" claimed
    assert_reads "$job/slot/Memory" 100
    machine=$(cat "$job/RemoteHost")
    grep -qxF "$machine" "$Q"/slots/*/Machine
    assert_has "$job/why" 'cannot grow a job in place'
    assert_refused EBUSY "$job/RequestMemory" 200
    assert_reads "$job/RequestMemory" 100

    put "$job/ctl" hold
    assert_ends long held
    eventually engine_lacks "$id"
    open_gate long
    put "$job/ctl" release
    assert_ends long completed
}

test_waiting_job() {
    mount_pool
    local job=$Q/jobs/waits first second
    submit "Name=waits RequestMemory=100 $PARKED echo old >>ran" >/dev/null
    first=$(engine_id waits)
    assert_reads "$job/state" idle
    assert_reads "$job/NumJobStarts" 0
    [ ! -L "$job/slot" ]

    put "$job/RequestMemory" 120
    eventually engine_lacks "$first"
    eventually reads "$job/MemoryProvisioned" 120
    second=$(engine_id waits)
    put "$job/ctl" hold
    assert_ends waits held
    eventually engine_lacks "$second"

    put "$job/ctl" release
    engine_id waits >/dev/null
    put "$job/command" 'echo new >>ran'
    unpark waits
    assert_ends waits completed
    assert_reads ran new
    assert_reads "$job/NumJobStarts" 1

    first=$(engine_id "$(submit "Name=dropped $PARKED true")")
    rmdir "$Q/jobs/dropped"
    eventually engine_lacks "$first"
}

test_never() {
    mount_pool
    submit 'Name=huge RequestMemory=2T true' >/dev/null
    eventually has "$Q/jobs/huge/why" 'never start.*2097152 MiB.*largest machine has [0-9]+ MiB'
    assert_has "$Q/queue" 'never: RequestMemory'
    put "$Q/jobs/huge/RequestMemory" 100
    assert_ends huge completed
}

test_cap() {
    mount_pool 'max_jobs = 2;'
    printf '%s\n' "$PARKED true" "$PARKED true" 'Name=low echo low >>order' \
        'Name=high echo high >>order' >"$Q/run"
    engine_id 1.0 >/dev/null
    put "$Q/jobs/high/JobPrio" 5
    assert_has "$Q/jobs/low/why" 'already has 2 jobs.*1 more go first'
    assert_reads "$Q/jobs/low/EngineJobId" undefined
    put "$Q/jobs/1.0/ctl" remove
    assert_ends low completed
    assert_reads order $'high\nlow'
}

test_behind_our_back() {
    mount_pool
    local id
    printf '%s\n' "Name=held $PARKED true" "Name=cancelled $PARKED true" \
        'Name=runs touch began; gate x' >"$Q/run"
    id=$(engine_id held)
    behind_our_back hold "$id"
    assert_ends held held
    assert_has "$Q/jobs/held/why" 'holds it'
    behind_our_back release "$id"
    await held idle
    behind_our_back hold "$id"
    assert_ends held held
    put "$Q/jobs/held/ctl" release
    eventually has "$Q/jobs/held/why" '^idle'
    unpark held
    assert_ends held completed

    behind_our_back cancel "$(engine_id cancelled)"
    assert_ends cancelled removed
    eventually test -e began
    await runs running
    behind_our_back cancel "$(engine_id runs)"
    assert_ends runs removed
}

test_named_after_its_submit_host() {
    mount_pool
    submit "$PARKED true" >/dev/null
    JOBFS=$Q "$BUILD/compat/condor_qedit" -n "$(uname -n)" 1.0 JobPrio 5
    assert_reads "$Q/jobs/1.0/JobPrio" 5
    put "$Q/jobs/1.0/ctl" remove
}

test_a_plain_file_hides_no_program() {
    mount_pool
    touch sort
    JOBFS=$Q jobfs run -- sort /dev/null >/dev/null
    assert_ends 1.0 completed
}

test_a_line_runs_under_bash() {
    mount_pool
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=line [[ -n $BASH_VERSION ]] && cat <(echo {1..3})' >/dev/null
    assert_ends line completed
    assert_reads "$Q/jobs/line/stdout" '1 2 3'
}

test_ended_in_time_while_unmounted() {
    mount_pool
    local id
    submit 'Name=timely AllowedExecuteDuration=15 gate timely' >/dev/null
    await timely running
    id=$(engine_id timely)
    jobfs unmount "$Q"
    open_gate timely
    SECONDS=0
    eventually engine_lacks "$id"
    # The passing of the limit is no event.
    sleep $((SECONDS < 16 ? 16 - SECONDS : 0))
    mount_tree
    assert_ends timely completed
}

test_dag() {
    mount_pool
    printf '%s\n' 'executable = /bin/sh' "arguments = \"-c 'echo \$(JOB) >>$WORK/order'\"" \
        'log = nodes.log' queue >node.sub
    # shellcheck disable=SC2016 # a node of the pool would set the first, or the second to a file there
    printf '%s\n' '#!/bin/sh' 'echo "post$SLURM_JOB_ID${_CONDOR_JOB_AD##*/jobs/*/ad}" >>order' >post.sh
    chmod +x post.sh
    printf '%s\n' 'JOB A node.sub' 'JOB B node.sub' 'PARENT A CHILD B' 'SCRIPT POST A post.sh' >x.dag
    put "$Q/dag" x.dag
    assert_ends 1.0 completed
    assert_reads order $'A\npost\nB'
    assert_eq "$(grep -c '^005' nodes.log)" 2
}

test_file_transfer() {
    mount_pool
    mkdir -p data results
    echo one >data/a.txt
    printf '%s\n' '#!/bin/sh' 'cat a.txt >copy.txt; echo two >moved.txt' >work.sh
    chmod +x work.sh
    printf '%s\n' 'executable = work.sh' 'should_transfer_files = YES' \
        'transfer_input_files = data/a.txt' \
        'transfer_output_remaps = "moved.txt = results/b.txt"' queue >"$Q/submit"
    assert_ends 1.0 completed
    assert_reads copy.txt one
    assert_reads results/b.txt two
    [ ! -e a.txt ] && [ ! -e moved.txt ]
}

test_hostile_text() {
    local word="a'b\"c \$(touch $WORK/pwned) \`touch $WORK/pwned\` %j \$(Process); #SBATCH --hold"
    mount_pool
    mkdir "$WORK/d 'x' %j;"
    cd "$WORK/d 'x' %j;"
    # shellcheck disable=SC2016 # the job's shell expands them
    ODD=$word jobfs run sh -c 'printf "%s\n" "$1" "$ODD" >seen' sh "$word" >/dev/null
    assert_ends 1.0 completed
    assert_reads seen "$word"$'\n'"$word"
    [ ! -e "$WORK/pwned" ]
}

test_daemon_crash() {
    mount_pool
    printf '%s\n' 'Name=runs echo x >>runs; gate runs' 'Name=ends gate ends; echo x >>ends; exit 7' \
        "Name=waits $PARKED echo x >>waits" >"$Q/run"
    await runs running
    await ends running
    local ends waits
    ends=$(engine_id ends) waits=$(engine_id waits)
    crash_daemon
    open_gate ends
    eventually engine_lacks "$ends"

    mount_tree
    assert_ends ends failed
    assert_reads "$Q/jobs/ends/ExitCode" 7
    assert_reads "$Q/jobs/runs/state" running
    assert_reads "$Q/jobs/waits/EngineJobId" "$waits"
    open_gate runs
    unpark waits
    assert_reads "$Q/wait/all" $'completed\nfailed\ncompleted'
    assert_eq "$(cat runs ends waits)" $'x\nx\nx'
}

# The engine's own command, with a pause before or after it in which the daemon is killed.
delay_submission() {
    local name=sbatch
    [ "$POOL_ENGINE" = slurm ] || name=condor_submit
    mkdir -p "$SCRATCH/bin"
    cat >"$SCRATCH/bin/$name" <<END
#!/bin/sh
[ $1 = before ] || { $(command -v $name) "\$@" >/dev/null && echo x >>$WORK/submitted; }
touch $WORK/paused
exec sleep 300
END
    chmod +x "$SCRATCH/bin/$name"
    PATH=$SCRATCH/bin:$PATH mount_pool "${2:-}"
}

crash_while_submitting() {
    delay_submission "$1"
    submit 'Name=once echo x >>ran' >/dev/null
    eventually test -e paused
    crash_daemon
    mount_tree
    assert_ends once completed
    assert_reads ran x
    assert_reads "$Q/jobs/once/NumJobStarts" 1
}

test_crash_between_submitting_and_recording() {
    crash_while_submitting after
    assert_reads submitted x
    assert_reads "$Q/jobs/once/NumJobMatches" 1
}

test_crash_before_the_engine_hears() { crash_while_submitting before; }

test_submission_that_never_answers() {
    delay_submission after 'timeout = 4;'
    submit 'Name=once echo x >>ran' >/dev/null
    assert_ends once completed
    assert_reads ran x
    assert_has "$STATE/daemon.log" 'no answer in 4 s'
}

test_inotify() {
    mount_pool
    submit 'Name=watched gate watched' >/dev/null
    await watched running
    timeout "$DEADLINE" inotifywait -e close_write "$Q/jobs/watched/state" >event 2>watching &
    eventually has watching established
    open_gate watched
    wait $!
    assert_reads "$Q/jobs/watched/state" completed
}

test_the_size_is_the_pools() {
    mount_pool
    local total
    total=$(cat "$Q"/slots/*/TotalMemory | awk '{sum += $1} END {print sum}')
    assert_eq "$(status_of memory_mib)" "$total"
    jobfs top >shown
    assert_has shown "handed out, of $total"
}

test_a_job_goes_here_or_there() {
    mount_pool
    submit 'Name=here RunLocally=true true' >/dev/null
    submit "Name=moved $PARKED true" >/dev/null
    assert_ends here completed
    assert_reads "$Q/jobs/here/EngineJobId" undefined
    local id
    id=$(engine_id moved)
    [[ $PARKED == +* ]] || put "$Q/jobs/moved/ctl" hold
    put "$Q/jobs/moved/RunLocally" true
    [[ $PARKED == +* ]] || { unpark moved && put "$Q/jobs/moved/ctl" release; }
    assert_ends moved completed
    eventually engine_lacks "$id"
}

test_a_tree_inside_an_allocation() {
    mkdir inner
    cat >inside <<END
#!/bin/sh
cd "$WORK"
jobfs mount inner --state inner.state
cp inner/status status
echo 'RequestMemory=20 echo \$\$ >pid; exec gate never' >inner/run
gate leave
END
    chmod +x inside
    mount_pool
    submit "Name=outer RequestCpus=1 RequestMemory=512 PATH=$PATH ./inside" >/dev/null
    eventually test -e never.reached
    assert_has status '^cpus 1$'
    assert_has status '^memory_mib 512$'
    open_gate leave
    eventually is_gone "$(cat pid)"
    eventually is_gone "$(sed -n 's/^pid //p' status)"
    umount -l inner 2>/dev/null || fusermount3 -uz inner 2>/dev/null || true
}
