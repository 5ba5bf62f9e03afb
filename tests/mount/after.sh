# shellcheck shell=bash
# After on chains and on whole clusters.
. tests/lib.sh

test_a_failure_passes_down_a_chain() {
    mount_tree
    printf '%s\n' 'Name=a test -e mended' 'Name=b After=a true' 'Name=c After=b true' >"$Q/run"
    assert_ends c held
    assert_has "$Q/jobs/c/why" 'After job b, and so after job a, which failed'
    touch mended
    put "$Q/jobs/a/ctl" rerun
    assert_ends c completed
}

test_a_cluster_after_a_cluster_keeps_one_list() {
    mount_tree
    printf 'executable=/bin/true\nhold=true\nqueue 1000\n' >"$Q/submit"
    printf 'executable=/bin/true\nafter=1\nqueue 1000\n' >"$Q/submit"
    put "$Q/jobs/1.7/ctl" remove
    eventually has "$Q/status" '^held 1999$'
    jobfs unmount "$Q"
    # A list for each job would be 6 MB.
    assert_between "$(cat "$STATE"/store.db* | wc -c)" 1 2500000
    mount_tree
    assert_reads "$Q/jobs/2.999/After" "$(seq -f 1.%g 0 999 | xargs)"
    put "$Q/jobs/1.7/ctl" rerun
    await 2.999 idle
}

test_a_user_with_no_jobs_is_no_reason_to_wait() {
    mount_tree
    assert_ends "$(submit 'After=@daemon,@bin true')" completed
    mkdir "$Q/jobs/draft"
    put "$Q/jobs/draft/After" @nobody
    assert_refused EINVAL "$Q/run" 'After=@no-such-user true'
    assert_has "$Q/error" 'there is no user "no-such-user"($|[^ ]| [^w])'
}
