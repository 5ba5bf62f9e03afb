#!/bin/sh
# What a bundle runs, in its queue's folder; format.h describes the files there. If the node has
# this release of jobfs, that does the work. Else each task runs under wrapper.sh.
program=$1 format=$2
# shellcheck disable=SC2086 # numbers
set -- $3
number=$1 first=$2 taking_s=$3 idle_s=$4 room_mib=$5
host=${SLURMD_NODENAME:-$(uname -n)}
stopped=

note() { printf '%s\n' "$*" >>"$number.journal"; }

# Slurm tells only at the bundle's end that it lost a process to its memory limit, and a task may
# exit with 0 after that. Prints the file in which the kernel counts such losses.
find_oom_file() {
    while IFS=: read -r _ controllers path; do
        case $controllers:$path in
        *memory*:*/step_batch*) echo "/sys/fs/cgroup/memory$path/memory.oom_control" && return ;;
        :*/step_batch*) echo "/sys/fs/cgroup$path/memory.events" && return ;;
        esac
    done </proc/self/cgroup
}

run_with_keeper() {
    "$program" bundle "$format" "$state" "$host" "$number" "$first" "$1" "$idle_s" "$room_mib" \
        "$oom_file" "$slurm_log" &
    trap 'kill $!' TERM
    until
        wait $!
        status=$?
        [ ! -d "/proc/$!" ]
    do :; done
    return $status
}

# obey VERB NUMBER [SECONDS]
obey() {
    case $1 in
    signal) kill "-$2" "-$group" ;;
    suspend) if [ "$2" = 1 ]; then kill -STOP "-$group"; else kill -CONT "-$group"; fi ;;
    stop)
        doomed=$current grace_s=$3
        kill "-$2" "-$group"
        kill -CONT "-$group"
        ;;
    esac
}

# HTCondor signals only the top process, and a task must not outlive that.
watch_orders() {
    obeyed=0 doomed='' grace_s=0
    while sleep 1; do
        read -r current group <"$number.running" || current=none
        if [ ! -d /proc/$$ ]; then
            [ "$current" = none ] || kill -KILL "-$group"
            return
        fi
        [ "$doomed" != "$current" ] || [ $((grace_s -= 1)) -gt 0 ] || kill -KILL "-$group"
        count=0
        while read -r task verb value seconds; do
            [ $((count += 1)) -gt "$obeyed" ] || continue
            # It may be for a task that is just starting.
            if [ "$current" = none ] || [ "$task" -gt "$current" ]; then break; fi
            obeyed=$count
            [ "$task" != "$current" ] || obey "$verb" "$value" "$seconds"
        done <"$number.orders"
    done
}

# In the foreground, since a shell's background jobs ignore SIGINT.
run_with_wrapper() {
    note "$index start $(date +%s%6N) 0 $host"
    ln -s "$first.sh" "$index.job"
    # shellcheck disable=SC2016 # the inner shell's
    SLURM_ARRAY_TASK_ID=$index setsid sh -c 'echo "$1 $$" >"$0" && exec sh wrapper.sh "$PWD"' \
        "$number.running" "$index" >"$index.log" 2>&1
    status=$?
    read -r _ group <"$number.running" && kill -KILL "-$group" 2>/dev/null
    : >"$number.running"
    if grep -qs '^oom_kill [1-9]' "$oom_file"; then
        note "$index oom"
        stopped=yes
        return
    fi
    if grep -qs ' CANCELLED AT ' "$slurm_log"; then
        stopped=yes
        return
    fi
    # The signal that ends the bundle may have reached the task first.
    [ $status != 143 ] || sleep 1
    [ -z "$stopped" ] || [ $status = 0 ] || return 0
    note "$index log $status $(tr '\n' '\037' <"$index.log")"
    [ $status != 137 ] || stopped=yes
}

may_take() { [ -z "$stopped" ] && [ "$(date +%s)" -lt "$until_s" ]; }

run_loop() {
    trap 'stopped=yes' TERM
    watch_orders 2>/dev/null &
    until_s=$(($(date +%s) + taking_s)) index=$first idle=0
    while may_take && [ $idle -lt "$idle_s" ]; do
        # Opening the folder has NFS look again for a name that it has missed.
        : <.
        if ! { read -r _ next <"$first.sh"; } 2>/dev/null; then
            sleep 1
            idle=$((idle + 1))
        elif [ "$index" -ge "$next" ]; then
            first=$next
        else
            while [ -L "claims/$index" ] && [ $((index + 1)) -lt "$next" ]; do index=$((index + 1)); done
            if ln -sT "$number" "claims/$index" 2>/dev/null; then
                run_with_wrapper
                idle=0
            fi
            index=$((index + 1))
        fi
    done
    note 0 leave
    kill $!
}

# An engine may start it again after an eviction, but its task is then another bundle's.
mkdir "$number.began" 2>/dev/null || [ ! -d "$number.began" ] || exit 0
: >>"$number.orders"
oom_file=$(find_oom_file)
# Slurm signals the processes one by one, and a task may exit with 0 before the signal gets here. But
# first it writes to the log of the wrapper that started us. After that, no status can be trusted.
slurm_log=
[ -z "${SLURM_JOB_ID:-}" ] || [ ! -f "/proc/$PPID/fd/9" ] || slurm_log=/proc/$PPID/fd/9
if "$program" bundle "$format" 2>/dev/null && state=$(mktemp -d); then
    run_with_keeper "$taking_s"
    result=$?
    # With no time to take tasks, it only ends what the last one has left running.
    [ $result = 0 ] || run_with_keeper 0
    rm -rf "$state"
    exit $result
fi
run_loop
exit 0
