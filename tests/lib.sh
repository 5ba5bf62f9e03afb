# shellcheck shell=bash
# What every file of tests/mount sources. A test is a function `test_NAME() {`, run under
# `set -eu` in a shell of its own, in the empty folder $WORK. Its tree is $Q, with state in $STATE.
# One that means to end with a killed daemon's mount sets ENDS_DEAD=1.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
DEADLINE=${DEADLINE:-60}

fail() {
    echo "failed: $*" >&2
    local frame=0
    while caller $frame >&2; do frame=$((frame + 1)); done
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

need_root() { [ "$(id -u)" = 0 ] || skip "needs root"; }

# A dead mount has no files, so every check that something is absent from it would pass.
assert_no_dead_mount() {
    local mount
    # Not a process substitution, which would replace the caller's $!.
    while read -r mount && [ -n "$mount" ]; do
        [[ $(timeout 5 stat -f -- "$mount" 2>&1) != *@(not connected|connection abort)* ]] ||
            fail "the mount at $mount is dead"
    done <<<"$(awk -v under="$SCRATCH/" '$3 == "fuse.jobfs" && index($2, under) == 1 { print $2 }' /proc/mounts)"
}

# assert_eq GOT EXPECTED. In `assert_eq "$(COMMAND)" ""`, the command must have worked, too.
assert_eq() {
    local status=$?
    [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
    [[ -z $2 || $2 == 0 ]] || return 0
    assert_no_dead_mount
    [ -n "$2" ] || [ $status = 0 ] || has "$SCRATCH/last-error" '^1 p?grep ' ||
        fail "it is empty because a command failed, with status $status"
}

# assert_reads FILE TEXT
assert_reads() {
    local text
    text=$(timeout "$DEADLINE" cat "$1") || fail "cannot read $1"
    [ "$text" = "$2" ] || fail "expected '$2', got '$text'"
}

# assert_has FILE PATTERN, an extended regular expression
assert_has() { grep -qE -- "$2" "$1" || fail "$1 lacks /$2/: $(cat "$1")"; }

assert_lacks() {
    local text
    text=$(cat "$1") || fail "cannot read $1"
    if grep -qE -- "$2" <<<"$text"; then fail "$1 has /$2/: $text"; fi
}

# assert_between NUMBER LOW HIGH
assert_between() {
    if ! { [ "$1" -ge "$2" ] && [ "$1" -le "$3" ]; }; then fail "$1 is not within $2 to $3"; fi
}

# assert_fails COMMAND...; its output is left in $SCRATCH/output
assert_fails() {
    if "$@" >"$SCRATCH/output" 2>&1; then fail "should have failed: $*"; fi
}

put() { printf '%s\n' "$2" >"$1"; }

# assert_refused ERRNO FILE TEXT: the write fails with that error
assert_refused() {
    local -A messages=([EINVAL]="Invalid argument" [EACCES]="Permission denied"
        [EBUSY]="Device or resource busy" [EEXIST]="File exists" [EFBIG]="File too large"
        [ENOENT]="No such file" [EDQUOT]="Disk quota exceeded" [ENOSPC]="No space left"
        [EIO]="Input/output error")
    assert_fails put "$2" "$3"
    assert_has "$SCRATCH/output" "${messages[$1]}"
}

# eventually COMMAND...: for conditions that raise no event to block on
eventually() {
    local until=$((SECONDS + DEADLINE))
    until "$@"; do
        [ $SECONDS -lt $until ] || fail "never came true: $*"
        sleep 0.02
    done
}

reads() {
    local text
    text=$(cat "$1" 2>/dev/null) && [ "$text" = "$2" ]
}
has() { grep -qsE -- "$2" "$1"; }
is_gone() { [ -n "$1" ] && ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# await JOB STATE, for states that wait/ does not report
await() { eventually reads "$Q/jobs/$1/state" "$2"; }

# assert_ends JOB STATE
assert_ends() {
    local state
    state=$(timeout "$DEADLINE" cat "$Q/wait/$1") || true
    [ "$state" = "$2" ] || fail "job $1: expected $2, got '$state': $(cat "$Q/jobs/$1/why")"
}

# submit LINE: prints the id
submit() {
    local id
    { printf '%s\n' "$1" >&3 && read -r id <&3; } 3<>"$Q/run" || fail "refused: $(cat "$Q/error")"
    echo "$id"
}

# A job that runs `gate NAME` blocks until the test calls `open_gate NAME`.
is_sanitized() { ldd "$(command -v jobfs)" | grep -E 'lib[at]san' >/dev/null; }

open_gate() { touch "$WORK/$1.open"; }

# mount_tree [OPTION...]: four CPUs and 2 GiB unless the options or `configure` say otherwise
mount_tree() {
    local defaults=(--cpus 4 --memory 2G)
    [ ! -e "$SCRATCH/jobfs.conf" ] || defaults=(-c "$SCRATCH/jobfs.conf")
    jobfs mount "$Q" --state "$STATE" "${defaults[@]}" "$@"
}

# After the daemon was killed.
mount_again() { eventually mount_tree 2>/dev/null; }

# configure: takes the configuration from stdin, for the next mount_tree or reload
configure() { cat >"$SCRATCH/jobfs.conf"; }

# status_of KEY: a value from the `status` file
status_of() { sed -n "s/^$1  *//p" "$Q/status"; }

need_cgroups() { [[ $(status_of enforce) == cgroup* ]] || skip "no cgroup can be had here"; }

# at_exit COMMAND...: runs before the tree is taken down, however the test ends
at_exit() { EXIT_COMMANDS=("$(printf '%q ' "$@")" "${EXIT_COMMANDS[@]}"); }

# Jobs outlive an unmount, so they are removed first, through a fresh mount if need be.
take_down() {
    [ -d "$STATE" ] || return 0
    cat "$Q/status" >/dev/null 2>&1 || jobfs mount "$Q" --state "$STATE" >/dev/null 2>&1 || return 0
    echo 'remove where true' >"$Q/ctl"
    timeout 30 cat "$Q/wait/all" >/dev/null
    jobfs unmount "$Q"
}

# sanitizer_findings FOLDER: prints them, and fails if there are none. A helper that is killed
# amid its leak check, as at an unmount, leaves a warning that is no finding.
sanitizer_findings() {
    grep -ahsvE '^==[0-9]+==(Unable to get registers from thread|Running thread [0-9]+ was not suspended)' \
        "$1"/sanitizer.*
}

finish_test() {
    local status=$? command
    set +e
    trap - ERR
    cd /
    for command in "${EXIT_COMMANDS[@]}"; do eval "$command"; done
    if [ $status != 0 ] && [ $status != 77 ]; then
        timeout 5 tail -n 10 "$Q/error" "$STATE/daemon.log" 2>/dev/null
    fi
    take_down
    if grep -qF " $Q " /proc/mounts; then fusermount3 -uz "$Q"; fi
    if sanitizer_findings "$SCRATCH"; then status=1; fi
    if grep -sE 'CRITICAL|runtime error:|assertion' "$STATE/daemon.log"; then status=1; fi
    rm -rf --one-file-system "$SCRATCH"
    exit $status
}

# note_error STATUS PLACE COMMAND
note_error() {
    echo "$2: failed: $3" >&2
    { echo "$1 $3" >"$SCRATCH/last-error"; } 2>/dev/null || true
}

run_test() {
    # Not /tmp, which may be a tmpfs, where files count as memory.
    SCRATCH=$(mktemp -d "${TEST_TMPDIR:-/var/tmp}/jobfs-test.XXXXXX")
    Q=$SCRATCH/q STATE=$SCRATCH/state WORK=$SCRATCH/work EXIT_COMMANDS=()
    mkdir "$Q" "$WORK"
    export JOBFS=$Q XDG_CONFIG_HOME=$SCRATCH/config XDG_STATE_HOME=$SCRATCH/xdg-state
    export ASAN_OPTIONS=log_path=$SCRATCH/sanitizer UBSAN_OPTIONS=log_path=$SCRATCH/sanitizer
    trap finish_test EXIT
    trap 'exit 124' TERM INT
    trap 'note_error $? "${BASH_SOURCE[0]:-}:$LINENO" "$BASH_COMMAND"' ERR
    set -eEu
    cd "$WORK"
    "$1"
    [ -n "${ENDS_DEAD:-}" ] || assert_no_dead_mount
}
