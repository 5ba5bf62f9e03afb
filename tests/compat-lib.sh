# shellcheck shell=bash
# For the tests of HTCondor's commands.
. tests/lib.sh

PATH=$BUILD/compat:$PATH
ME=$(id -un)
export ME

# assert_exits STATUS COMMAND...; its output is left in $SCRATCH/output
assert_exits() {
    local status=0
    timeout "$DEADLINE" "${@:2}" >"$SCRATCH/output" 2>&1 || status=$?
    [ $status = "$1" ] || fail "expected status $1, got $status: ${*:2}: $(cat "$SCRATCH/output")"
}

# assert_prints TEXT COMMAND...
assert_prints() {
    assert_exits 0 "${@:2}"
    assert_reads "$SCRATCH/output" "$1"
}

# assert_rejects PATTERN COMMAND...
assert_rejects() {
    assert_exits 1 "${@:2}"
    assert_said "$1"
}

assert_said() { assert_has "$SCRATCH/output" "$1"; }

# queue_held COUNT [LINE...]: a cluster of held jobs
queue_held() {
    printf '%s\n' 'executable = /bin/true' 'hold = true' "${@:2}" "queue $1" |
        jobfs submit - >/dev/null
}
