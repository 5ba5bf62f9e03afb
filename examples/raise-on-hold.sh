#!/bin/bash
# raise-on-hold.sh TREE: gives each job that is held for memory what jobfs suggests, which
# releases it. Runs until it is killed.
set -eu
tree=$1

raise_all() {
    for job in "$tree"/by-state/held/*; do
        [ "$(cat "$job/HoldReasonCode" 2>/dev/null)" = 34 ] || continue
        size=$(cat "$job/SuggestedMemory")
        echo "raising ${job##*/} to $size MiB"
        echo "$size" >"$job/RequestMemory" || cat "$tree/error"
    done
}

exec 3< <(exec inotifywait -m -e create -e attrib "$tree/by-state/held" 2>&1)
watcher=$!
trap 'kill "$watcher"' EXIT

# Any line means "look again". "Watches established" is one too, so jobs that were held before
# the watch began are not missed.
while read -r _ <&3; do raise_all; done
