#!/bin/sh
# The batch script of every job that jobfs gives to Slurm. Its argument is the batch's spool
# directory, where INDEX.job says what to run. It needs only sh, coreutils, grep and /proc.
#
# Its output is INDEX.log, which it shares with Slurm's own messages and never with the job.
# shellcheck disable=SC2154,SC2317 # INDEX.job sets variables and calls functions
spool=$1 index=${SLURM_ARRAY_TASK_ID:-0}
base=$spool/$index
caught='HUP INT QUIT USR1 USR2 ALRM TERM'

say() { printf 'jobfs: %s\n' "$*" >&9; }

# Tells jobfs that the log is worth reading. Over NFS a line may be lost, which only delays it.
announce() { echo "$1 $index" >>"$spool/news"; }

# give_up HOLD_CODE REASON
give_up() {
    say failed "$@"
    exit 1
}

# Adds the descendants of a process to `family`.
gather() {
    for list in /proc/"$1"/task/*/children; do
        children=
        read -r children <"$list"
        for child in $children; do add_process "$child"; done
    done
}

add_process() {
    case " $family $sampler " in *" $1 "*) return ;; esac
    family="$family $1"
    gather "$1"
}

# The tasks of srun are children of Slurm, and are known by their variables.
gather_steps() {
    # shellcheck disable=SC2046 # paths in /proc
    set -- $(grep -lsxz "SLURM_JOB_ID=$SLURM_JOB_ID" /proc/[0-9]*/environ)
    # shellcheck disable=SC2013 # likewise
    for path in $(grep -lsz ^SLURM_STEP_ID= /dev/null "$@"); do
        path=${path#/proc/}
        add_process "${path%/*}"
    done
}

follow_steps() {
    launchers=
    for pid in $family; do
        read -r name <"/proc/$pid/comm" && [ "$name" = srun ] && launchers="$launchers $pid"
    done
    # A step may be short, and takes its CPU time with it when it ends.
    if [ "$launchers" != "$earlier_launchers" ]; then
        earlier_launchers=$launchers pause=50 has_new_step=yes
    fi
    [ -n "$launchers" ] || return 0
    own=$family
    gather_steps
    [ "$family" = "$own" ] || step_samples=$((step_samples + 1))
    steps=missed
    [ "$step_samples" -lt 5 ] || [ "${SLURM_JOB_NUM_NODES:-1}" != 1 ] || steps=measured
}

# Sets `user` and `system`, in ticks. They never fall.
measure_cpu() {
    user_now=0 system_now=0
    for pid in $family; do
        read -r line <"/proc/$pid/stat" || continue
        # shellcheck disable=SC2086 # numbers
        set -- ${line##*) }
        user_now=$((user_now + ${12} + ${14})) system_now=$((system_now + ${13} + ${15}))
    done
    if [ -n "$has_new_step" ] && [ $((user_gone + user_now)) -lt "$user" ]; then
        user_gone=$((user - user_now)) system_gone=$((system - system_now))
    fi
    has_new_step=
    [ $((user_gone + user_now)) -le "$user" ] || user=$((user_gone + user_now))
    [ $((system_gone + system_now)) -le "$system" ] || system=$((system_gone + system_now))
}

# Sets `now` to the job's anonymous and shared memory, in KiB.
measure() {
    now=0 image=0 sharers=0
    for pid in $family; do
        while read -r key kib _; do
            case $key in
            VmSize:) image=$((image + kib)) ;;
            VmHWM:) highest=$kib ;;
            RssAnon:) now=$((now + kib)) sharers=$((sharers + (kib > 1024))) ;;
            RssFile:)
                [ "$kib" -le "$files" ] || files=$kib
                [ -z "$launchers" ] || [ $((highest - files)) -le "$peak" ] || peak=$((highest - files))
                ;;
            RssShmem:) now=$((now + kib)) && break ;;
            esac
        done <"/proc/$pid/status"
    done
    [ "$image" -le "$peak_image" ] || peak_image=$image
    [ "$sharers" -gt 1 ] || return 0

    # Counting each page once is slow for large processes, so it is done only for several.
    shares=0
    for pid in $family; do
        while read -r key kib _; do
            case $key in Pss_Anon: | Pss_Shmem:) shares=$((shares + kib)) ;; esac
        done <"/proc/$pid/smaps_rollup"
    done
    [ "$shares" = 0 ] || now=$shares
}

# The pause grows from 0.05 s to 5 s. The file is overwritten in place, so it is never empty.
sample() {
    # shellcheck disable=SC2086 # a list
    trap '' $caught
    read -r sampler _ </proc/self/stat
    peak=0 peak_image=0 files=0 pause=50 user=0 system=0 user_gone=0 system_gone=0
    step_samples=0 earlier_launchers='' has_new_step=''
    while sleep "$((pause / 1000)).$((pause / 100 % 10))$((pause / 10 % 10))" && [ -d /proc/$$ ]; do
        family=
        gather $$
        follow_steps
        measure_cpu
        measure
        [ "$now" -le "$peak" ] || peak=$now
        echo "jobfs: usage $now $peak $peak_image $files $user $system $steps" 1<>"$base.usage"
        [ "$pause" -ge 5000 ] || pause=$((pause + pause / 20))
    done
}

open_streams() {
    command exec <"$input" || give_up 8 "cannot read the input file $input"
    if [ -n "$appends" ]; then command exec >>"$output"; else command exec >"$output"; fi ||
        give_up 7 "cannot write the output file $output"
    # shellcheck disable=SC3013 # every sh of Linux has -ef
    if [ "$errors" -ef "$output" ]; then
        exec 2>&1
    elif [ -n "$appends" ]; then
        command exec 2>>"$errors"
    else
        command exec 2>"$errors"
    fi || give_up 7 "cannot write the output file $errors"
}

launch() {
    # shellcheck disable=SC2086 # a list
    trap - $caught
    open_streams
    [ -z "$warning_signal" ] || { read -r pid _ </proc/self/stat && echo "$pid" >"$base.pid"; }
    if [ -n "$image_name" ]; then
        runtime=$(command -v apptainer || command -v singularity) ||
            give_up 6 "cannot run the container $image_name: its node has no apptainer or singularity"
    fi
    [ -z "$scratch" ] || cd "$scratch" || give_up 14 "cannot enter the directory $scratch"
    case $program in
    */*) ;;
    *) [ ! -f "$program" ] || [ ! -x "$program" ] || program=./$program ;;
    esac
    set -- "$program" "$@"
    [ -z "$image_name" ] || set -- "$runtime" exec "$image_name" "$@"

    # Which jobs share an array is an accident of timing, and must not steer them.
    unset SLURM_ARRAY_JOB_ID SLURM_ARRAY_TASK_ID SLURM_ARRAY_TASK_COUNT SLURM_ARRAY_TASK_MIN \
        SLURM_ARRAY_TASK_MAX SLURM_ARRAY_TASK_STEP
    export SLURM_SUBMIT_DIR="$directory"
    # From here on, any variable may be the job's.
    take_environment
    case $1 in
    */*) [ -f "$1" ] && [ -x "$1" ] ;;
    *) command -v -- "$1" >/dev/null ;;
    esac || give_up 6 "cannot run $1: it is missing on its node, or is not executable"
    execute "$@" 9>&-
}

# A shell tells `exit 137` from a signal only by a notice, which comes before the status here. The
# kernel knows the peak of the largest process however short it was; only perl can ask for that.
supervise() {
    # shellcheck disable=SC2086 # a list
    trap 'echo signalled' $caught
    (launch "$@")
    echo "status $?"
    times
    case $(uname -m) in
    x86_64) getrusage=98 ;;
    aarch64 | riscv64) getrusage=165 ;;
    ppc64* | s390x) getrusage=77 ;;
    *) return ;;
    esac
    # shellcheck disable=SC2016 # perl's
    exec perl -e '$r = "\0" x 256; syscall(0 + shift, -1, $r) or
        print "largest ", (unpack "q5", $r)[4], "\n"' "$getrusage"
}

# copy FROM TO: a file or a folder, which merges with one that is there
copy() {
    if [ -d "$1" ]; then
        mkdir -p -- "$2" && cp -RL --preserve=mode -- "$1/." "$2"
    else
        mkdir -p -- "${2%/*}/" && cp -L --preserve=mode -- "$1" "$2"
    fi
}

# fetch PATH NAME
fetch() {
    problem=$(copy "$1" "$scratch/$2" 2>&1) || give_up 13 "cannot transfer $1: $problem"
}

fetch_program() {
    case $program in /*) original=$program ;; *) original=$directory/$program ;; esac
    [ -f "$original" ] || return 0
    program=$original
    [ "$1" = always ] || { [ "$1" = script ] && [ "$(head -c 4 "$original" | tail -c 3)" != ELF ]; } ||
        return 0
    fetch "$original" "${original##*/}"
    program=$scratch/${original##*/}
    chmod u+rx "$program"
}

# A line for each file at the top of the scratch directory, which changes when the file does.
describe_file() { [ -f "$1" ] && stat -c '%s %y %n' -- "$1"; }
catalog() { for file in "$scratch"/* "$scratch"/.[!.]*; do describe_file "$file"; done; }

# deliver ENTRY NAME
deliver() {
    target=$destination/$2
    remap "$1" || remap "$2"
    case $target in */) [ -d "$scratch/$1" ] || target=$target${1##*/} ;; esac
    problem=$(copy "$scratch/$1" "$target" 2>&1) && return
    trap - EXIT
    give_up 12 "cannot transfer $1: $problem; its files are kept in $scratch on its node"
}

deliver_if_there() { [ ! -e "$scratch/$1" ] || deliver "$@"; }

deliver_news() {
    for file in "$scratch"/* "$scratch"/.[!.]*; do
        line=$(describe_file "$file") || continue
        case $known$newline in *"$line$newline"*) continue ;; esac
        deliver "${file##*/}" "${file##*/}"
    done
}

# Slurm alone can tell of a kill by its cgroups, but the kernel can tell that there was none.
was_spared() {
    events=
    while IFS=: read -r _ controllers path; do
        case $controllers in
        *memory*) events=/sys/fs/cgroup/memory$path/memory.oom_control && break ;;
        '') events=/sys/fs/cgroup$path/memory.events ;;
        esac
    done </proc/self/cgroup
    grep -qsx 'oom_kill 0' "$events" || ! grep -qs slurm /proc/self/cgroup
}

# A shell acts on a signal only while it is in `wait`. Only bash gives a background job SIGINT back.
supervise_with_warning() {
    trap 'kill -s "$warning_signal" "$(cat "$base.pid")"' URG
    (supervise "$@") >"$base.report" 2>&1 &
    until wait $! || [ ! -d "/proc/$!" ]; do :; done
}

newline='
'
scratch='' stopped='' usage=''
# shellcheck disable=SC1090 # jobfs writes it
. "$base.job"
if [ -n "$warning_signal" ] && [ -z "${BASH_VERSION:-}" ] && [ -x /bin/bash ]; then
    exec /bin/bash --posix "$0" "$spool"
fi
# A bundle reads the log through this too.
exec 9>&1
# Slurm has requeued it, or a controller that crashed has forgotten that it has run.
if grep -qs '^jobfs: started' "$base.log"; then
    say requeued
    exit 0
fi
# shellcheck disable=SC2086 # a list
trap : $caught
trap 'stopped=yes' TERM
say started "$(date +%s.%N)" "${SLURMD_NODENAME:-}"
announce started
cd "$directory" || give_up 14 "cannot enter the directory $directory"
if [ -n "$transfers" ]; then
    scratch=$(mktemp -d) || give_up 13 "cannot make a scratch directory on its node"
    trap 'rm -rf -- "$scratch"' EXIT
    export TMPDIR="$scratch" _CONDOR_SCRATCH_DIR="$scratch"
    fetch_inputs
    known=$(catalog)
fi

# A step may begin and end between two samples.
steps=none
if printf '%s\n' "$program" "$@" | grep -qw srun || grep -qsIw '^[^#]*srun' -- "$program"; then
    steps=missed
    echo "jobfs: usage 0 0 0 0 0 0 $steps" >"$base.usage"
fi
sample </dev/null >/dev/null 2>&1 9>&- &
sampler=$!
if [ -n "$warning_signal" ]; then
    supervise_with_warning "$@"
else
    # Not in a command substitution, where bash gives no notice.
    (supervise "$@") >"$base.report" 2>&1
fi
kill -9 $sampler
report=$(cat "$base.report")
status=${report#*status }
status=${status%%"$newline"*}
# A job that was cut short may have been halfway through a file.
if [ -n "$transfers" ] && { [ -z "$stopped" ] || [ "$status" = 0 ]; }; then return_outputs; fi

{ read -r usage <"$base.usage" && echo "$usage"; } 2>/dev/null
printf 'jobfs: ended %s\n%s\n' "$(date +%s.%N)" "$report"
case $status/$stopped/${usage##* } in 0// | 0//none) was_spared && announce succeeded ;; esac
exit "${status:-1}"
