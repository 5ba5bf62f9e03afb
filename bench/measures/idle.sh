# shellcheck shell=bash
# The CPU time of a daemon that has nothing to do.

span=$(scaled 10)
names=("$THOUSAND" "$HUGE") pids=() before=()

for count in "${names[@]}"; do
    full_tree "$count" "$count"
    pids+=("$(status_of pid)")
done
sleep 2
for i in 0 1; do before[i]=$(cpu_ms "${pids[i]}"); done
sleep "$span"
for i in 0 1; do used[i]=$(calculate "$(cpu_ms "${pids[i]}") - ${before[i]}"); done

sample extra calculate "${used[1]} - ${used[0]}"
report "an idle daemon's CPU time in $span s with $HUGE jobs, above that with $THOUSAND" ' ms' extra '<= 1'
