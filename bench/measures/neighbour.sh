# shellcheck shell=bash
# How long one user waits for `state` while another works on a million jobs.

if [ "$(id -u)" = 0 ]; then
    who="another user's" sharing=(--shared) as=(setpriv --reuid=65534 --regid=65534 --clear-groups)
else
    who="the same user's (not root)" sharing=() as=()
fi

# The reader stops when the command's output closes. The command's own goes to `output`.
read_during() {
    { "$@" >output && echo; } | "${as[@]}" ./reader pace held "$Q/jobs/probe/state" >delays
}

# during WHAT COMMAND...
during() {
    local series=busy-$((++steps))
    read_during "${@:2}"
    sample $series percentile 99 <delays
    compare "$1 (worst $(rounded "$(percentile 100 <delays)") µs)" ' µs' $series 'its quiet median' quiet '<= 200'
}

count_lines() { "$@" | wc -l; }

# The build folder may be closed to other users.
cp "$PROGRAMS/reader" .
new_tree shared "${sharing[@]}"
submit_line 'Name=probe Requirements=false true'
put "$Q/jobs/probe/ctl" hold
describe_idle_jobs "$HUGE" >idle.sub
read_during sleep 1
sample quiet percentile 50 <delays
steps=0

during "$who read of \`state\`, 99th percentile, during a $HUGE-job submit" submit_file idle.sub
assert_eq "$(status_of idle)" "$HUGE"
during "during \`cat queue\`" count_lines cat "$Q/queue"
assert_reads output $((HUGE + 2))
during "during \`ls jobs\`" count_lines ls -f "$Q/jobs"
assert_reads output $((HUGE + 3))
during "during a \`where/\` query" ls "$Q/where/ProcId == $((HUGE - 1))"
assert_reads output "2.$((HUGE - 1))"
during 'during a large edit' put "$Q/ctl" 'set RequestMemory=64 2'
assert_reads "$Q/jobs/2.$((HUGE - 1))/RequestMemory" 64
