# shellcheck shell=bash
# What the tests of matching, slots, policy and why share.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# mount_with CONFIGURATION
mount_with() {
    configure <<<"$1"
    mount_tree
}

FOUR_STATIC='machine = { cpus = 4; memory = "2G"; }; slots = ( { count = 4; } );'
mount_four_static() { mount_with "$FOUR_STATIC"; }

# queue NAME [WORD...]: a job that runs until `finish NAME`
queue() { put "$Q/run" "Name=$1 ${*:2} gate $1"; }

finish() {
    open_gate "$1"
    assert_ends "$1" completed
}

# assert_state STATE JOB...
assert_state() {
    local job
    for job in "${@:2}"; do
        reads "$Q/jobs/$job/state" "$1" || fail "$job is not $1: $(cat "$Q/jobs/$job/why")"
    done
}

# assert_job JOB FILE TEXT
assert_job() { assert_reads "$Q/jobs/$1/$2" "$3"; }

# assert_why JOB TEXT...
assert_why() {
    local text why
    why=$(cat "$Q/jobs/$1/why")
    for text in "${@:2}"; do
        [[ $why == *"$text"* ]] || fail "why of $1 lacks '$text': $why"
    done
}

assert_slot_of() { assert_eq "$(basename "$(readlink "$Q/jobs/$1/slot")")" "$2"; }

# paste_cure JOB PATTERN: runs the commands in its why that match
paste_cure() {
    local commands
    commands=$(grep -E "^  (echo|printf) .*$2" "$Q/jobs/$1/why") || fail "no cure: $(cat "$Q/jobs/$1/why")"
    sh -ec "$commands"
}
