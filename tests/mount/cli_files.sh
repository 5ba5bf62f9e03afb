# shellcheck shell=bash
# jobfs ls, why, log and ctl.
. tests/lib.sh

test_ls_why_and_ctl() {
    mount_tree
    assert_fails jobfs why
    assert_has "$SCRATCH/output" 'no job from this terminal'
    jobfs run -n "done" true
    assert_ends 'done' completed
    jobfs run -n big -m 100G true 2>/dev/null
    assert_eq "$(jobfs ls)" "$(cat "$Q/queue")"
    assert_eq "$(jobfs ls -a | awk '{print $2}' | paste -sd ' ')" 'NAME big  NAME done'
    assert_eq "$(jobfs ls completed | awk '{print $1}' | paste -sd ' ')" 'ID 1.0'
    assert_fails jobfs ls nothing
    assert_eq "$(jobfs why)" "$(cat "$Q/jobs/big/why")"
    jobfs ctl set "+Tag=it's blue" big
    jobfs ctl hold where "Tag == \"it's blue\""
    assert_eq "$(jobfs why big 1.0 | grep -cE '^(big: held|1.0: completed)')" 2
    assert_fails jobfs ctl $'release big\nremove' big
    assert_fails jobfs ctl holt big
    assert_has "$SCRATCH/output" 'holt'
    assert_reads "$Q/jobs/big/state" held
}

test_log() {
    mount_tree
    jobfs run -n talk sh -c 'echo one; echo oops >&2; gate go; echo two'
    jobfs log -f talk >out 2>err &
    eventually reads out one
    open_gate go
    wait $!
    assert_eq "$(cat out err)" $'one\ntwo\noops'
    assert_eq "$(jobfs log 2>&1)" $'one\ntwo\noops'
    assert_eq "$(jobfs log -e -f talk)" "$(cat "$Q/jobs/talk/log")"
    jobfs run -a Out=both -a Err=both sh -c 'echo one; echo two >&2'
    assert_eq "$(jobfs log -f 2>&1)" $'one\ntwo'
}

test_a_batch_or_cluster_is_a_selector() {
    mount_tree
    jobfs run -n other true
    # shellcheck disable=SC2016 # the job expands it
    cluster=$(jobfs run --array 1-12 -n sweep sh -c 'echo $JOBFS_TASK; [ $JOBFS_TASK != 3 -o -e mended ]')
    assert_eq "$(jobfs log -f sweep)" "$(seq 12)"
    assert_eq "$(jobfs log "$cluster")" "$(seq 12)"
    assert_eq "$(jobfs ls sweep | grep -c "^$cluster\.") $(jobfs ls sweep | grep -c other)" '12 0'
    assert_eq "$(jobfs why sweep | sed -n '1s/: it .*//p; $p')" "$cluster.2: failed"$'\n11 of 12 jobs completed.'
    assert_eq "$(jobfs why 1)" "$(jobfs why other)"
    assert_fails jobfs why 77
    assert_fails jobfs ctl -b .. pause
    assert_fails jobfs ctl -b nothing hold
    assert_has "$SCRATCH/output" 'no batch "nothing"'
    touch mended
    jobfs ctl -b sweep rerun failed
    assert_eq "$(jobfs wait sweep)" '12 completed'
    assert_eq "$(cat "$Q/jobs/$cluster".{1,2}/NumJobStarts)" $'1\n2'
}
