# shellcheck shell=bash
# Stores written by earlier versions must open whole. tests/data/stores/make wrote them.
. tests/lib.sh

# open_format N: checks what every format has
open_format() {
    mkdir "$STATE"
    cp "$ROOT/tests/data/stores/$1.db" "$STATE/store.db"
    mount_tree
    cd "$Q/jobs" || return

    # The job that was running has no process here, so it is queued again.
    await running idle
    assert_eq "$(cat {completed,failed,outgrown,idle,after,held,draft,10.2,11.0}/state | xargs)" \
        'completed failed held idle idle held draft idle running'
    assert_eq "$(cat completed/+Tag failed/ExitCode outgrown/HoldReasonCode held/HoldReason \
        idle/{JobPrio,RequestMemory,OnMemoryExceeded} after/After 10.2/Arguments | xargs -d'\n')" \
        'two words 3 34 not today 4 50 grow 6.0 2'
    assert_has idle/env '^GREETING=hello$'
    assert_has completed/log '^005 '
    assert_between "$(wc -l <outgrown/usage)" 2 513
    assert_eq "$(cd 11.0/nodes && echo *)" 'a b'
    assert_has ../history '^4.0 +dropped'
    assert_has <(head -n 1 ../wait/events.0) '^1 .* 1.0 submitted'
    assert_reads ../slots/slot1/state drained
}

test_format_1() {
    open_format 1
    assert_eq "$(submit true)" 13.0
    # Bytes 60 to 63 are user_version, by which an older jobfs knows to refuse the store.
    jobfs backup --state "$STATE" "$WORK/now.db"
    assert_eq "$(od -An -tu4 --endian=big -j60 -N4 "$WORK/now.db" | xargs)" 2
    # Its jobs are root's.
    [ "$(id -u)" = 0 ] || return 0
    echo resume >../slots/slot1/ctl
    assert_ends after completed
    assert_reads idle/stdout hello
}

test_format_2() {
    open_format 2
    assert_eq "$(cat 13.{0,1}/{state,After} following/{state,HoldReasonCode} | xargs)" \
        'idle 6.0 idle 6.0 held 1100'
    assert_eq "$(grep -h '^SEED=' 13.{0,1}/env | xargs)" 'SEED=0 SEED=1'
    assert_has 13.1/env '^SHARED=by-both'
    assert_has failed/given 'exit 3'
    assert_eq "$(submit true)" 15.0
}

test_ids_are_never_reused() {
    mount_tree
    for n in 1 3; do
        assert_ends "$(submit true)" completed
        jobfs unmount "$Q"
        mount_tree
        assert_eq "$(submit true)" "$((n + 1)).0"
        assert_ends "$((n + 1)).0" completed
        rmdir "$Q/jobs/$((n + 1)).0"
        jobfs unmount "$Q"
        mount_tree
    done
    assert_eq "$(submit true)" 5.0
}
