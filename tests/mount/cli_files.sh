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
