# shellcheck shell=bash
# Many jobs running at once: the cost of each must not grow with their number.

all_started() { [ "$(wc -l <stamps)" = "$1" ]; }

start_all() {
    cat lines >"$Q/run"
    eventually all_started "$1"
}

# each_ms COUNT COMMAND...
each_ms() {
    local time
    time=$(seconds "${@:2}")
    calculate "$time * 1e3 / $1"
}

run_at_once() {
    : >stamps
    times_over "$1" echo "RequestMemory=8 $PROGRAMS/stamp stamps && exec sleep 600" >lines
    new_tree wide --cpus "$1" --memory $(($1 * 8))
    sample "start-$1" each_ms "$1" start_all "$1"
    assert_eq "$(status_of running)" "$1"
    sample "stop-$1" each_ms "$1" remove_all
    assert_eq "$(status_of removed)" "$1"
    drop_tree
}

few=$(scaled 100)
round() { for count in "$few" "$THOUSAND" "$few"; do run_at_once "$count"; done; }
rounds 2 round

compare "start $THOUSAND jobs that run at once, for each" ' ms' "start-$THOUSAND" "$few jobs" "start-$few" '<= 2'
compare 'remove them, for each' ' ms' "stop-$THOUSAND" "$few jobs" "stop-$few" '<= 2'
