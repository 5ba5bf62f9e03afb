# shellcheck shell=bash
# The use of CPU that `jobfs top` shows.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

shown_cpu() { jobfs top | awk '$1 == "a" { print $5 }'; }
shows_none() { [ "$(shown_cpu)" = 0 ]; }

# How much a job gets depends on the machine's load, so the figure is held against `usage`.
agrees_with_usage() {
    local shown
    shown=$(shown_cpu)
    awk -v shown="$shown" 'NR > 2 && $1 - time > 1.5 { rate = 100 * ($6 - cpu) / ($1 - time) }
        { time = $1; cpu = $6 }
        END { exit !(rate > 0 && (rate - shown) ^ 2 < 4) }' "$Q/jobs/a/usage"
}

test_top_shows_the_present_use() {
    mount_tree
    put "$Q/run" 'Name=a until [ -e rest ]; do :; done; gate a'
    eventually agrees_with_usage
    touch rest
    eventually shows_none
}
