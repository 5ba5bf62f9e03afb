# shellcheck shell=bash
# What idle jobs, a watcher and blocked waiters cost the jobs that run.

count=$(scaled 1000)

heard_all() { [ "$(grep -c CREATE heard)" -ge "$1" ]; }

round() {
    local name
    for name in alone idle watched waited; do
        use $name
        sample $name throughput "$count"
        [ $name != watched ] || eventually heard_all $((++done_rounds * count))
    done
}

new_tree alone
full_tree idle "$LARGE"

new_tree watched
inotifywait -m "$Q/jobs" >heard 2>watching &
eventually has watching established

new_tree waited
submit_line 'Name=never Requirements=false true'
"$PROGRAMS/reader" crowd removed "$Q/wait/never" "$THOUSAND" >opened &
crowd=$!
eventually has opened open

done_rounds=0
rounds 9 round
put "$Q/jobs/never/ctl" remove
wait $crowd

compare "throughput with $LARGE other jobs idle" /s idle without alone '>= 0.9'
compare "with a watcher on \`jobs/\`" /s watched without alone '>= 0.9'
compare "with $THOUSAND blocked waiters" /s waited without alone '>= 0.9'
