# shellcheck shell=bash disable=SC2317 # functions that are called through others
# For tests of real workflow managers. Each workflow has tasks that need 300 MiB, one that fails, and
# one that is cancelled once it has made the file stuck.reached.
. tests/shared-lib.sh
DEADLINE=600
ORDINARY_USER=61001

need_manager() {
    PREFIX=$("$ROOT/scripts/install-manager" "$1" 2>"$SCRATCH/installing") ||
        skip "$1 cannot be installed: $(tail -n 1 "$SCRATCH/installing")"
}

# use_manager NAME
use_manager() {
    need_manager "$1"
    mount_tree --memory 4G
    cp "$ROOT"/tests/managers/workflows/* .
    PATH=$BUILD/slurm:$PREFIX/bin:$PATH
    export USER=${USER:-$(id -un)}
    user() { HOME=$WORK timeout "$DEADLINE" bash -ec "$1"; }
}

# use_manager_as_user NAME: root hands the workflow to an ordinary user of a shared tree
use_manager_as_user() {
    [ "$(id -u)" = 0 ] || { use_manager "$1" && return; }
    need_manager "$1"
    mount_shared
    cp -a "$BUILD/jobfs" "$BUILD/slurm" "$BUILD/tests/programs/"{gate,hog} "$SCRATCH"
    mkdir "$SCRATCH/manager"
    mount --bind -o ro "$PREFIX" "$SCRATCH/manager"
    at_exit umount -l "$SCRATCH/manager"
    as "$ORDINARY_USER" true
    cd "$ORDINARY_USER" || return
    cp "$ROOT"/tests/managers/workflows/* .
    PATH=$BUILD/slurm:$PATH
    user() {
        as "$ORDINARY_USER" "export USER=$ORDINARY_USER JOBFS=$Q
            PATH=$SCRATCH/slurm:$SCRATCH/manager/bin:$SCRATCH:\$PATH; $1"
    }
}

# workflow COMMAND: it must succeed, and prints its result to the file `result`
workflow() { user "$1" >result 2>log || fail "$(tail -n 40 result log)"; }

was_cancelled() { [ "$(status_of removed)" = 1 ] && timeout "$DEADLINE" cat "$Q/wait/$(ls "$Q/by-state/removed")"; }

# workflow_with_scancel KIND COMMAND: the job of that kind is cancelled behind the manager's back,
# and would get through if it were run again. The workflow must fail.
workflow_with_scancel() {
    user "$2" >log 2>&1 &
    local manager=$!
    is_stuck() { [ -e stuck.reached ] || { is_gone "$manager" && fail "$(tail -n 40 log)"; }; }
    eventually is_stuck
    user "scancel $(jq --arg kind "$1" '.[] | select(.Kind == $kind) | .ClusterId' "$Q/queue.json" | tail -n 1)"
    eventually was_cancelled
    open_gate stuck
    if wait "$manager"; then fail "it succeeded: $(tail -n 40 log)"; fi
}

# assert_outcomes 'KIND STATE COUNT'...: of all jobs, as sacct has them
assert_outcomes() {
    local id state
    timeout "$DEADLINE" cat "$Q/wait/all" >/dev/null
    assert_eq "$(sacct -anXP -o JobID,State | while IFS='|' read -r id state; do
        [[ $id == *_* ]] || id+=_0
        echo "$(cat "$Q/jobs/${id/_/.}/Kind") ${state%% *}"
    done | sort | uniq -c | awk '{print $2, $3, $1}')" "$(printf '%s\n' "$@" | sort)"
}

reported() { jq --arg kind "$1" ".[] | select(.Kind == \$kind) | .$2 | floor" "$Q/report.json"; }

# assert_learned KIND MIB: the report sets what the kind asked for against what it used, and its
# next job needs no request
assert_learned() {
    local peak
    peak=$(reported "$1" PeakMemory)
    assert_eq "$(jobfs report | awk -v kind="$1" '$NF == kind {print $(NF - 3)}')" "${2}M"
    assert_between "$peak" 300 700
    assert_between "$(cat "$Q/jobs/$(user "sbatch --parsable -H -J $1 --wrap true").0/RequestMemory")" \
        "$peak" $((peak * 3 / 2))
}
