# shellcheck shell=bash
# The trees that measures work on. Each has two slots and otherwise jobfs's defaults.

# shellcheck disable=SC2034 # the measures use them
THOUSAND=$(scaled 1000) LARGE=$(scaled 100000) HUGE=$(scaled 1000000)

# use NAME: makes that tree the one that $Q and the functions below mean
use() { Q=$SCRATCH/$1.tree STATE=$SCRATCH/$1.state; }

mount_it() { jobfs mount "$Q" --state "$STATE" --cpus 2 "$@"; }

# new_tree NAME [OPTION...]
new_tree() {
    use "$1"
    mkdir "$Q"
    mount_it "${@:2}"
}

drop_tree() {
    jobfs unmount "$Q"
    rm -rf "$Q" "$STATE"
}

# full_tree NAME COUNT [OPTION...]: cluster 1 has so many idle jobs. One run fills each size once.
full_tree() {
    use "$1"
    if [ ! -d "$STORES/$2" ]; then
        new_tree "$1"
        describe_idle_jobs "$2" >idle.sub
        submit_file idle.sub
        keep_store "$2"
    fi
    mkdir -m 700 "$Q"
    cp -a "$STORES/$2" "$STATE"
    sync -f "$STATE"
    mount_it "${@:3}"
    assert_eq "$(status_of idle)" "$2"
}

# keep_store COUNT: drops the tree, whose store full_tree may then use
keep_store() {
    jobfs unmount "$Q"
    [ -d "$STORES/$1" ] || mv "$STATE" "$STORES/$1"
    rm -rf "$Q" "$STATE"
}

submit_file() { cat "$1" >"$Q/submit"; }
submit_line() { echo "$*" >"$Q/run"; }
wait_for_all() { cat "$Q/wait/all"; }

# finish_file FILE: submits it, and prints how its jobs end
finish_file() {
    local id
    { cat "$1" >&3 && read -r id <&3; } 3<>"$Q/submit"
    cat "$Q/wait/${id%.*}"
}

# throughput COUNT: jobs a second, from a submit file
throughput() {
    describe_jobs "$1" >true.sub
    per_second "$1" finish_file true.sub
    assert_lines "$1" '^completed$'
}

remove_all() {
    echo 'remove all' >"$Q/ctl"
    wait_for_all >/dev/null
}

count_is() { [ "$(status_of "$1")" = "$2" ]; }

# daemon_mib FIELD: VmRSS, or VmHWM for the peak
daemon_mib() { awk -v field="$1:" '$1 == field {print $2 / 1024}' "/proc/$(status_of pid)/status"; }

forget_peak() { echo 5 >"/proc/$(status_of pid)/clear_refs"; }

# cpu_ms PID
cpu_ms() { awk '{sum += $1} END {printf "%.3f\n", sum / 1e6}' "/proc/$1"/task/*/schedstat; }

# Jobs outlive an unmount, so those of a measure that failed are removed first.
drop_all_trees() {
    local status=$?
    set +e
    trap - ERR
    jobs -p | xargs -r kill 2>/dev/null
    for Q in "$SCRATCH"/*.tree; do
        [ -f "$Q/status" ] || continue
        [ $status = 0 ] || tail -n 5 "$Q/error" "${Q%.tree}.state/daemon.log" >&2
        count_is running 0 || remove_all
        jobfs unmount "$Q"
    done
    [ ! -e "$SCRATCH/null/state" ] || fusermount3 -u "$SCRATCH/null"
    rm -rf --one-file-system "$SCRATCH"
    exit $status
}
