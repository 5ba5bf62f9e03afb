# shellcheck shell=bash
# From 100,000 jobs to a million.
. "$ROOT/bench/steps.sh"

round() {
    local count
    for count in "$LARGE" "$HUGE" "$LARGE"; do
        queue_list_restart "$count"
        keep_store "$count"
    done
}

# grows WHAT UNIT STEP
grows() { compare "$1" "$2" "$3-$HUGE" "$LARGE jobs" "$3-$LARGE" '<= 12'; }

rounds 1 round

report "the daemon's memory for each of $HUGE jobs" ' B' "job-bytes-$HUGE" '<= 500'
grows "queue $HUGE jobs" ' s' queue
grows "the daemon's peak memory meanwhile" ' MiB' queue-peak
grows "list them: \`cat queue\`" ' s' table
grows "\`ls jobs\`" ' s' ls
grows "\`cat queue.json\`" ' s' json
grows "the daemon's peak memory meanwhile" ' MiB' list-peak
grows 'restart with them' ' s' restart
grows "the daemon's peak memory meanwhile" ' MiB' restart-peak
