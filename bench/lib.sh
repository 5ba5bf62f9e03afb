# shellcheck shell=bash
# Clocks and sizes, for the measures and for the peers.
. "$(dirname "${BASH_SOURCE[0]}")/../tests/lib.sh"

export LC_ALL=C SIZE=${SIZE:-100}
DEADLINE=300
PROGRAMS=$BUILD/bench/programs

# scaled COUNT: SIZE percent of it
scaled() {
    local count=$(($1 * SIZE / 100))
    echo $((count > 2 ? count : 2))
}

# calculate EXPRESSION
calculate() { awk "BEGIN {printf \"%.6f\n\", $1}"; }

# seconds COMMAND...: how long it takes. Its output is left in the file `output`.
seconds() {
    local start=$EPOCHREALTIME
    "$@" >output
    calculate "$EPOCHREALTIME - $start"
}

# per_second COUNT COMMAND...
per_second() {
    local time
    time=$(seconds "${@:2}")
    calculate "$1 / $time"
}

# times_over COUNT COMMAND...
times_over() {
    local i times=$1
    shift
    for ((i = 0; i < times; i++)); do "$@"; done
}

# percentile PERCENT: of the numbers on standard input
percentile() {
    sort -g | awk -v percent="$1" '{value[NR] = $1}
        END {place = 1 + (NR - 1) * percent / 100; low = int(place)
            printf "%.6f\n", value[low] + (value[low + 1] - value[low]) * (place - low)}'
}

# assert_lines COUNT PATTERN [FILE]: so many lines of the file, by default `output`, match
assert_lines() { assert_eq "$(grep -c -- "$2" "${3:-output}")" "$1"; }

# start_ms SUBMIT WAIT: from the start of `SUBMIT PROGRAM ARGUMENT` to the program's
start_ms() {
    local start started
    : >stamps
    start=$EPOCHREALTIME
    "$1" "$PROGRAMS/stamp" "$PWD/stamps" >/dev/null
    "$2" >/dev/null
    read -r started <stamps
    calculate "$started / 1e3 - $start * 1e3"
}

# after_a_pause COMMAND...: by then no cache is warm
after_a_pause() {
    sleep 0.1
    "$@"
}

# describe_jobs COUNT [LINE...]: a submit description that HTCondor takes too
describe_jobs() { printf '%s\n' 'executable = /bin/true' 'request_memory = 32' "${@:2}" "queue $1"; }

# No slot fits these, so they stay idle.
# shellcheck disable=SC2016 # a macro of the submit language
describe_idle_jobs() { describe_jobs "$1" 'arguments = $(Process)' 'requirements = Arch == "none"' "${@:2}"; }
