# shellcheck shell=bash
# tests/run and tests/lib.sh themselves: what must fail does.
# shellcheck disable=SC2016 # the inner tests expand them
. tests/lib.sh

# run_inner BODY...: runs each as a test, and leaves the report in `report`
run_inner() {
    local body count=0
    echo '. tests/lib.sh' >inner.sh
    for body; do echo "test_$((++count))() { $body; }"; done >>inner.sh
    TEST_FOLDER=$WORK TEST_GRACE=${TEST_GRACE:-2} TEST_JOBS=8 "$ROOT/tests/run" inner >report || true
}

test_a_process_left_fails_its_own_test_only() {
    run_inner "(env -i setsid sleep 999 & echo \$! >$WORK/pid)" 'sleep 0.1 &
        true'
    assert_has report '^inner:1: failed: left behind: process [0-9]+ sleep 999'
    assert_has report '^1 passed, 1 failed'
    is_gone "$(cat pid)" || fail "it was not ended"
}

test_a_mount_left_fails_its_own_test_only() {
    need_root
    mount_tree
    run_inner 'mkdir "a b"; mount -t tmpfs none "a b"' true
    assert_has report '^inner:1: failed: left behind: mount .*/a b$'
    assert_has report '^1 passed, 1 failed'
    assert_lacks /proc/mounts "$TEST_TMPDIR/.*/a.040b"
}

test_a_cgroup_left_fails_its_own_test_only() {
    local own='/sys/fs/cgroup/memory$(sed -n "s/^[0-9]*:memory://p" /proc/self/cgroup)'
    mount_tree
    [ "$(status_of enforce)" = 'cgroup v1' ] || skip "needs cgroup v1"
    run_inner "mkdir $own/left; echo $own >$WORK/own" true
    assert_has report '^inner:1: failed: left behind: cgroup .*/left$'
    assert_has report '^1 passed, 1 failed'
    assert_fails test -e "$(cat own)"
}

test_nothing_is_empty_on_a_dead_mount() {
    local dead='mount_tree; pid=$(status_of pid); kill -9 $pid; eventually is_gone $pid'
    TEST_GRACE=20 run_inner \
        "$dead"'; assert_reads $Q/error ""; mount_tree' \
        "$dead"'; true && assert_lacks $Q/status x && mount_tree' \
        "$dead"'; assert_eq "$(ls $Q/jobs | sort)" ""; mount_tree' \
        "$dead"'; assert_eq "$(ls $Q/jobs | wc -l)" 0; mount_tree' \
        "$dead"'; [ ! -e $Q/jobs/1.0 ]' \
        'assert_eq "$(ls $Q/jobs)" ""' \
        'assert_eq "$(cat $Q/error)" ""' \
        'reads $Q/error ""' \
        'mount_tree; assert_eq "$(ls $Q/jobs)" ""; assert_eq "$(grep nothing $Q/status)" ""'
    assert_has report '^ok   inner:9 '
    assert_has report '^1 passed, 8 failed'
}

test_a_skipped_unit_test_is_not_passed() {
    mkdir -p build/tests/unit
    printf '%s\n' '#!/bin/sh' 'echo "skip b: needs root"' 'echo a.c:1:P:unit:a:0: Passed' \
        'echo a.c:2:P:unit:b:0: Passed' 'echo a.c:2:P:unit:b:1: Passed' >build/tests/unit/size
    chmod +x build/tests/unit/size
    assert_eq "$(BUILD=$WORK/build "$ROOT/tests/run" size | tail -n 1)" '2 passed, 0 failed, 1 skipped'
}
