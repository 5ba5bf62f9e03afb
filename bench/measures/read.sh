# shellcheck shell=bash
# Opening, reading to the end and closing one attribute.

# read_us TEXT FILE
read_us() { "$PROGRAMS/reader" repeat "$1" "$2" "$(scaled 2000)" | percentile 50; }

round() {
    local count
    sample null read_us idle null/state
    for count in "$THOUSAND" "$HUGE"; do
        use "$count"
        sample "$count" read_us 32 "$Q/jobs/1.$((count / 2))/RequestMemory"
    done
}

mkdir null
"$PROGRAMS/nullfs" "$PWD/null"
for count in "$THOUSAND" "$HUGE"; do full_tree "$count" "$count"; done
rounds 9 round

for count in "$THOUSAND" "$HUGE"; do
    compare "read one attribute, $count jobs queued" ' µs' "$count" 'a do-nothing FUSE file' null '<= 2'
done
