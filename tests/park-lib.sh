# shellcheck shell=bash
# For tests that park jobs for real.
. tests/shared-lib.sh

# need_parking METHOD
need_parking() {
    export JOBFS_PARKING=$1
    [ "$1" = criu ] || return 0
    need_root
    [ -z "${CRIU_FOLDER:-}" ] || PATH=$CRIU_FOLDER:$PATH
    criu check >/dev/null 2>&1 || skip "needs a criu that works: see scripts/install-criu"
}

# mount_parking METHOD [OPTION...]
mount_parking() {
    need_parking "$1"
    mount_tree "${@:2}"
    [ "$(status_of parking)" != "$1" ] || return 0
    # The machine of tests/vm sets this, and has all that is needed.
    [ -z "${EXPECTED_METHOD:-}" ] || fail "$(status_of parking_reason): $(status_of enforce_reason)"
    skip "$(status_of parking_reason)"
}

# start LINE GATE: submits it as the job j, and waits until it is at that gate
start() {
    submit "Name=j RequestMemory=200 ${1//$'\n'/ }"
    eventually test -e "$2.reached"
}

assert_ends_in_first_run() {
    assert_ends j "$1"
    assert_reads "$Q/jobs/j/NumJobStarts" 1
    assert_no_image
}

is_parked() { reads "$Q/jobs/$1/Parked" true; }
has_answered() { is_parked "$1" || ! reads "$Q/jobs/$1/state" suspended; }

try_to_park() {
    put "$Q/jobs/$1/ctl" park
    eventually has_answered "$1"
}

park() {
    try_to_park "$1"
    is_parked "$1" || fail "$(cat "$Q/jobs/$1/why")"
}

is_back() { ! is_parked "$1" && has_no_image; }

unpark() {
    put "$Q/jobs/$1/ctl" continue
    eventually is_back "$1"
    ! has "$Q/jobs/$1/log" evicted || fail "$(grep Reason "$Q/jobs/$1/log")"
}

# Those of any job that is in $WORK.
processes_of_job() {
    local file
    { grep -lsazE '^JOBFS_JOB=' /proc/[0-9]*/environ || true; } | while read -r file; do
        if [ "${file%/*}/cwd" -ef "$WORK" ]; then echo "${file%/*}"; fi
    done
}

has_no_image() { ! compgen -G "$STATE/images/[0-9]*" >/dev/null; }
assert_no_image() { eventually has_no_image; }
