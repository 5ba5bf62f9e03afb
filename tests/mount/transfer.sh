# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs expand what is in single quotes
# File transfer, through submit descriptions.
. tests/lib.sh

# job SCRIPT LINE...: submits job.sh, which runs SCRIPT, and sets $JOB and $DIR
job() {
    printf '#!/bin/sh\n%s\n' "$1" >job.sh
    shift
    printf '%s\n' 'executable = job.sh' 'getenv = true' "environment = WORK=$WORK" "$@" queue >job.sub
    cat job.sub >"$Q/submit" || fail "refused: $(cat "$Q/error")"
    DIR=$(readlink -f "$Q/last")
    JOB=${DIR##*/}
}

YES='should_transfer_files = YES'
LIST='find . -mindepth 1 | cut -c3- | sort | xargs'
GATE='(cd "$WORK" && gate go)'

assert_prints() {
    assert_ends "$JOB" completed
    assert_reads "$DIR/stdout" "$1"
}

# assert_held CODE PATTERN
assert_held() {
    assert_ends "$JOB" held
    assert_reads "$DIR/HoldReasonCode" "$1"
    assert_has "$DIR/why" "$2"
}

assert_absent() { for path in "$@"; do [ ! -e "$path" ] || fail "$path exists"; done; }
has_no_scratch() { [ -z "$(ls -A "$STATE/scratch")" ]; }
has_partial_copy() { compgen -G "$1/.jobfs-*" >/dev/null; }
is_fetching() { has_partial_copy "$STATE/scratch/$JOB.*"; }
transfer_child_pid() { pgrep -x jobfs-porter | grep -Fx "$(pgrep -f "^jobfs-keeper $STATE\$")"; }

make_inputs() {
    mkdir -p data/deep other
    for name in a data/b data/deep/c other/d 'with blank'; do echo "$name" >"$name"; done
}

test_a_job_runs_in_a_scratch_directory_only_with_transfer() {
    mount_tree
    touch a
    for line in "$YES" 'transfer_input_files = a' \
        $'should_transfer_files = IF_NEEDED\ntransfer_output_files = job.sh'; do
        job 'test "$PWD" = "$_CONDOR_SCRATCH_DIR" && dirname "$PWD"' "$line"
        assert_prints "$STATE/scratch"
        has_no_scratch
    done
    chmod +x job.sh
    for line in '' 'should_transfer_files = NO' 'should_transfer_files = IF_NEEDED'; do
        job pwd "$line"
        assert_prints "$WORK"
    done
}

test_inputs_arrive_under_their_base_names() {
    mount_tree
    make_inputs
    ln -s ../a data/link
    ln -s . data/loop
    job "$LIST; cat link; readlink loop" \
        "transfer_input_files = data/, other, file://$WORK/with%20blank, $WORK/data/deep/c"
    assert_prints $'b c deep deep/c job.sh link loop other other/d with blank\na\n.'
}

test_relative_paths_can_be_preserved() {
    mount_tree
    make_inputs
    job "$LIST; mkdir -p x/y; echo 1 >x/y/z" 'preserve_relative_paths = true' \
        "transfer_input_files = ./data/deep/c, other/, $WORK/data/b, ../work/a" \
        'transfer_output_files = x/y/z'
    assert_prints 'a b data data/deep data/deep/c job.sh other other/d'
    assert_reads x/y/z 1
}

test_the_executable_and_stdin() {
    mount_tree
    make_inputs
    job "cat; echo \${0#\$PWD}; $LIST" "$YES" 'initialdir = data' 'input = deep/c' 'output = out'
    assert_prints $'data/deep/c\n/job.sh\nc job.sh'
    assert_eq "$(cd data && echo *)" 'b deep out'
    [ ! -x job.sh ]

    chmod +x job.sh
    job "echo \$0; $LIST" "$YES" 'transfer_executable = false' 'executable = ./job.sh'
    assert_prints "$WORK/./job.sh"
    job '' "$YES" 'transfer_executable = false' 'executable = ls' 'arguments = -a'
    assert_prints $'.\n..'
    JOB=$(submit 'TransferInput=data/b ls') DIR=$Q/last
    assert_prints b
}

test_a_binary_is_copied_only_if_transfer_is_demanded() {
    mount_tree
    touch a
    cp /bin/sh binary
    local lines=('executable = binary' 'transfer_input_files = a' 'arguments = -c ls')
    job '' "${lines[@]}"
    assert_prints a
    job '' "${lines[@]}" "$YES"
    assert_prints $'a\nbinary'
}

test_new_and_changed_files_come_back() {
    mount_tree
    make_inputs
    job 'echo new >new; echo A >a; chmod 600 d; echo x >.hidden; mkdir sub; touch sub/file
         ln -s new link; chmod 750 new; mkfifo fifo; echo "#" >>job.sh' \
        'transfer_input_files = a, data/b, other/d'
    assert_ends "$JOB" completed
    assert_eq "$(cat new a .hidden link | xargs)" 'new A x new'
    assert_eq "$(stat -c %a new)" 750
    assert_absent b d sub fifo
    assert_lacks job.sh '^#$'
    has_no_scratch
}

test_listed_outputs_and_remaps() {
    mount_tree
    mkdir whole
    echo old >whole/old
    echo old >real
    ln -s real linked
    job 'mkdir -p whole loose a/b moved
         for f in whole/1 loose/2 loose/3 a/b/4 a/b/5 moved/6 7 8 "9;" linked unlisted; do
             echo "$f" >"$f"
         done' 'output = out.txt' \
        'transfer_output_files = whole, loose/, a/b/4, a/b/5, moved, 7, 8, 9;, linked, out.txt' \
        "transfer_output_remaps = \"3 = three; a/b/5=new/five ; moved = there; 7 = in/;\\" \
        "8 = file://$WORK/eight; 9\\; = nine\""
    assert_ends "$JOB" completed
    assert_eq "$(cat whole/old whole/1 2 three 4 new/five there/6 in/7 eight nine real | xargs)" \
        'old whole/1 loose/2 loose/3 a/b/4 a/b/5 moved/6 7 8 9; linked'
    assert_absent unlisted loose a moved 3 5

    job 'touch unwanted' "$YES" 'transfer_output_files = ""'
    assert_ends "$JOB" completed
    job 'touch sent' "output_destination = file://$WORK/far/away"
    assert_ends "$JOB" completed
    assert_absent unwanted sent
    [ -e far/away/sent ]
}

test_an_output_is_written_into_a_special_file() {
    mount_tree
    mkfifo pipe
    job 'echo through >pipe' "$YES"
    assert_reads pipe through
    assert_ends "$JOB" completed
    [ -p pipe ]
}

test_a_missing_input_holds_the_job() {
    mount_tree
    job 'cat absent' 'transfer_input_files = absent'
    assert_held 13 "input $WORK/absent: No such file"
    assert_reads "$DIR/HoldReasonSubCode" 2
    has_no_scratch
    echo here >absent
    put "$DIR/ctl" release
    assert_prints here

    job true "$YES" 'input = no-stdin'
    assert_held 13 no-stdin
    job true "$YES" 'executable = no-program'
    assert_held 13 no-program
    job true 'transfer_input_files = /dev/zero'
    assert_held 13 '/dev/zero: Operation not supported'
    JOB=$(submit 'TransferInput=unknown:///x true') DIR=$Q/last
    assert_held 13 'unknown:///x: only file:'
}

test_a_missing_output_holds_the_job_and_nothing_is_lost() {
    mount_tree
    job 'echo 1 >first; echo 2 >last; echo 3 >result; exit 4' \
        'transfer_output_files = first, resutl, last'
    assert_held 12 'exited with 4.* output resutl: No such file'
    assert_eq "$(cat first last | xargs)" '1 2'
    assert_reads "$(sed -n 's/.*kept in //p' "$DIR/HoldReason")/result" 3
    put "$DIR/TransferOutput" result
    put "$DIR/ctl" release
    assert_ends "$JOB" failed
    assert_reads result 3
    has_no_scratch
}

test_outputs_that_cannot_be_placed_are_kept_until_the_job_goes() {
    mount_tree
    job 'mkdir a b; echo a >a/x; echo b >b/x' 'transfer_output_files = a/x, b/x'
    assert_held 12 "a/x and b/x would both become $WORK/x"
    assert_reads x a
    assert_reads "$STATE/scratch/$JOB.kept/b/x" b
    job 'touch y' 'transfer_output_remaps = "y = x/y"'
    assert_held 12 "output y to $WORK/x/y: Not a directory"
    job 'touch y' 'transfer_output_remaps = "y"'
    assert_held 12 'is not NAME = PATH'
    rm -r "$Q"/jobs/*
    eventually has_no_scratch
}

test_how_a_job_ends_decides_what_comes_back() {
    mount_tree
    job 'touch failed; exit 1' "$YES"
    assert_ends "$JOB" failed
    job 'touch signalled; kill -USR1 $$' "$YES"
    assert_ends "$JOB" failed
    job 'touch unsuccessful; exit 1' "$YES" 'when_to_transfer_output = ON_SUCCESS'
    assert_ends "$JOB" failed
    job 'touch successful; exit 1' "$YES" 'when_to_transfer_output = ON_SUCCESS' \
        'success_exit_code = 1'
    assert_ends "$JOB" completed
    assert_eq "$(echo *)" 'failed job.sh job.sub signalled successful'
}

test_a_run_that_is_cut_short_returns_nothing() {
    mount_tree
    job 'touch outgrown; hog 100 5; exit 0' "$YES" 'request_memory = 30'
    assert_held 34 memory
    job "touch removed; $GATE" "$YES"
    eventually test -e go.reached
    put "$DIR/ctl" remove
    assert_ends "$JOB" removed
    assert_absent outgrown removed
    has_no_scratch
}

test_an_evicted_job_can_resume() {
    mount_tree
    job "test -e step && echo resumed && exit; echo 1 >step; $GATE" \
        'when_to_transfer_output = ON_EXIT_OR_EVICT'
    eventually test -e go.reached
    put "$DIR/ctl" hold
    assert_ends "$JOB" held
    assert_absent step
    put "$DIR/ctl" release
    assert_prints resumed
    assert_reads step 1
    has_no_scratch
}

test_a_rerun_does_not_resume() {
    mount_tree
    job "test -e step && echo resumed && exit; echo 1 >step; $GATE; echo afresh" \
        'when_to_transfer_output = ON_EXIT_OR_EVICT'
    eventually test -e go.reached
    put "$DIR/ctl" hold
    eventually compgen -G "$STATE/scratch/$JOB.saved/*/step"
    open_gate go
    put "$DIR/ctl" rerun
    assert_prints afresh
    has_no_scratch
}

test_a_stuck_transfer_can_be_stopped() {
    mount_tree
    mkfifo slow
    exec 7<>slow
    job 'touch "$WORK/ran"' 'transfer_input_files = slow'
    eventually is_fetching
    put "$DIR/ctl" hold
    assert_held 1 held
    assert_absent ran
    has_no_scratch

    job 'touch a b' 'transfer_output_remaps = "b = unread"' 'hold = true'
    mkfifo unread
    put "$DIR/ctl" release
    eventually test -e a
    put "$DIR/ctl" remove
    assert_ends "$JOB" removed
}

test_a_transfer_is_suspended_with_its_job() {
    mount_tree
    mkfifo slow
    exec 7<>slow
    job 'cat slow' 'transfer_input_files = slow'
    eventually is_fetching
    local child
    child=$(transfer_child_pid)
    put "$DIR/ctl" suspend
    eventually has "/proc/$child/status" '^State:.T'
    echo resumed >&7
    exec 7>&-
    put "$DIR/ctl" continue
    assert_prints resumed
}

test_a_transfer_child_ends_with_its_keeper() {
    mount_tree
    mkfifo slow
    exec 7<>slow
    job true 'transfer_input_files = slow'
    eventually is_fetching
    local child
    child=$(transfer_child_pid)
    kill -KILL $(($(ps -o ppid= -p "$child")))
    eventually is_gone "$child"
    eventually has "$DIR/why" 'keeper was killed'
}

test_transfer_needs_no_daemon() {
    mount_tree
    mkfifo slow
    exec 7<>slow
    job 'cp slow result' 'transfer_input_files = slow'
    eventually is_fetching
    jobfs unmount "$Q"
    mount_tree 7>&-
    assert_reads "$DIR/state" running
    kill -KILL "$(status_of pid)"
    echo late >&7
    exec 7>&-
    eventually reads result late
    mount_tree
    assert_ends "$JOB" completed
    assert_reads "$DIR/NumJobStarts" 1
}

test_a_partial_copy_never_replaces_a_good_file() {
    mkdir small
    mount -t tmpfs -o size=1m none small 2>/dev/null || skip "cannot mount a small filesystem"
    at_exit umount "$WORK/small"
    mount_tree
    echo good >small/big
    job 'head -c 3000000 /dev/zero >big; echo fits >little' "$YES" 'initialdir = small'
    assert_held 12 'output big .*No space left'
    assert_eq "$(cat small/big small/little | xargs)" 'good fits'
    assert_fails has_partial_copy small
    assert_eq "$(stat -c %s "$STATE/scratch/$JOB.kept/big")" 3000000
}

test_copies_count_as_disk_and_not_as_memory() {
    mount_tree
    head -c 60M /dev/zero >big
    job 'mv big back' 'transfer_input_files = big' 'request_memory = 16'
    assert_ends "$JOB" completed
    cmp big back
    assert_between "$(cat "$DIR/MemoryUsage")" 1 4
    assert_between "$(cat "$DIR/DiskUsage")" 61440 63000
    job true 'transfer_input_files = big' 'request_disk = 1M'
    assert_held 21 RequestDisk
}

test_inputs_may_hold_the_scratch_directory() {
    mount_tree
    job "$LIST" "transfer_input_files = $STATE/scratch"
    assert_prints 'job.sh scratch'
}

test_files_are_copied_as_the_owner() {
    need_root
    chmod 755 "$SCRATCH"
    mkdir -m 777 open
    (umask 077 && echo private >closed)
    mount_tree --shared
    for line in 'initialdir = open' 'transfer_input_files = closed' ''; do
        printf '%s\n' 'shell = echo made >made' "$YES" "$line" queue >job.sub
        setpriv --reuid 54321 --regid 54322 --clear-groups sh -c "cat job.sub >$Q/submit"
    done
    assert_ends 1.0 completed
    assert_eq "$(stat -c %u:%g open/made)" 54321:54322
    JOB=2.0 DIR=$Q/jobs/2.0 assert_held 13 'closed: Permission denied'
    JOB=3.0 DIR=$Q/jobs/3.0 assert_held 12 'made: Permission denied'
}
