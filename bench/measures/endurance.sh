# shellcheck shell=bash
# 100,000 jobs with few descriptors to spare: the last tenth must run as fast as the first.

tenth=$((LARGE / 10))

# reach COUNT: so many jobs have run, give or take the one in the other slot
reach() { cat "$Q/wait/1.$(($1 - 1))"; }

ulimit -n 256
new_tree long
describe_jobs "$LARGE" >true.sub
submit_file true.sub
wait_for_all >ends &
sample first per_second "$((tenth - $(status_of completed)))" reach $tenth
reach $((LARGE - tenth)) >/dev/null
sample last per_second $tenth reach "$LARGE"
wait $!
assert_lines "$LARGE" '^completed$' ends

compare "the last tenth of $LARGE jobs under \`ulimit -n 256\`" /s last 'the first tenth' first '>= 0.9'
