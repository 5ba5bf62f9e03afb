# shellcheck shell=bash
# A write to `dag` whose file never ends.
. tests/lib.sh

test_a_stuck_dag_file_ends_with_its_writer() {
    mount_tree
    mkfifo stuck.dag
    cat <<<"$PWD/stuck.dag" >"$Q/dag" &
    local writer=$!
    # This open returns once the daemon's helper has the other end.
    exec 3>stuck.dag
    kill "$writer"
    eventually is_gone "$writer"
    assert_has "$Q/error" interrupted
    assert_eq "$(ls "$Q/jobs")" ""
}
