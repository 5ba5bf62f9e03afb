# shellcheck shell=bash
# 100,000 jobs with few descriptors to spare: the last tenth must run as fast as the first.
# The machine's speed drifts, so the first tenth runs in a twin tree, in turns with the last.

TURNS=5
tenth=$((LARGE / 10))
turn=$((tenth / TURNS))

steer() { put "$Q/slots/slot1/ctl" "$1"; }

# run_to COUNT: so many jobs have then run, give or take a few
run_to() {
    steer resume
    cat "$Q/wait/1.$(($1 - 1))"
    steer drain
}

ulimit -n 256
describe_jobs "$LARGE" >true.sub
for name in first last; do
    new_tree $name
    steer drain
    submit_file true.sub
done
wait_for_all >ends &
run_to $((LARGE - TURNS * turn)) >/dev/null
for ((i = 1; i <= TURNS; i++)); do
    use first
    sample first per_second $turn run_to $((i * turn))
    use last
    sample last per_second $turn run_to $((LARGE - (TURNS - i) * turn))
done
wait $!
assert_lines "$LARGE" '^completed$' ends

compare "the last tenth of $LARGE jobs under \`ulimit -n 256\`" /s last 'the first tenth' first '>= 0.9'
