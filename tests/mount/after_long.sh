# shellcheck shell=bash
# What passes down a long chain of After, or out to many followers, takes many commits.
. tests/lib.sh

test_a_wait_does_not_answer_with_a_hold_that_is_about_to_be_lifted() {
    mount_tree
    submit 'test -e mended && gate first' >/dev/null
    assert_ends 1.0 failed
    seq -f 'After=%g true' 3000 >lines
    cat lines >"$Q/run"
    assert_ends 3001.0 held
    touch mended
    put "$Q/jobs/1.0/ctl" rerun
    cat "$Q/wait/3001.0" >answer &
    await 3001.0 idle
    assert_eq "$(status_of held)" 0
    put "$Q/jobs/3001.0/ctl" remove
    wait $!
    assert_reads answer removed
}

test_a_restart_carries_a_hold_on_down_the_chain() {
    mount_tree
    submit 'gate first' >/dev/null
    seq -f 'After=%g true' 3000 >lines
    cat lines >"$Q/run"
    local daemon
    daemon=$(status_of pid)
    put "$Q/jobs/1.0/ctl" remove
    kill -9 "$daemon"
    eventually is_gone "$daemon"
    mount_tree
    assert_ends 3001.0 held
    assert_eq "$(status_of held)" 3000
}

test_all_the_followers_of_one_job_are_let_go() {
    mount_tree
    submit 'gate first' >/dev/null
    printf 'executable=/bin/true\nafter=1\nrequest_cpus=9\nqueue 2000\nrequest_cpus=1\nqueue\n' >"$Q/submit"
    open_gate first
    assert_ends 2.2000 completed
}

test_lines_that_take_turns_each_get_their_own_cluster() {
    mount_tree
    for _ in 1 2; do printf 'executable=/bin/true\nhold=true\nqueue 30\n' >"$Q/submit"; done
    printf 'After=%s true\n' 1 2 1 2 >"$Q/run"
    rmdir "$Q/jobs/1.29"
    printf 'After=%s true\n' 2 1 >"$Q/run"
    for id in 3 5; do assert_reads "$Q/jobs/$id.0/After" "$(seq -f 1.%g 0 29 | xargs)"; done
    for id in 4 6 7; do assert_reads "$Q/jobs/$id.0/After" "$(seq -f 2.%g 0 29 | xargs)"; done
    assert_reads "$Q/jobs/8.0/After" "$(seq -f 1.%g 0 28 | xargs)"
}
