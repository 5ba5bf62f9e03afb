#!/bin/bash
# Mounts a temporary tree and shows a job outgrowing its request and two colliding, then cleans up.
# shellcheck disable=SC2016 # each command is shown as it is typed, and then run
set -eu

examples=$(cd "$(dirname "$0")" && pwd)
folder=$(mktemp -d "${TMPDIR:-/var/tmp}/jobfs-demo.XXXXXX")
watcher=

clean_up() {
    [ -z "$watcher" ] || kill "$watcher"
    if [ -e q/status ]; then
        echo 'remove all' >q/ctl
        cat q/wait/all >/dev/null
        jobfs unmount q
    fi
    cd /
    rm -rf --one-file-system "$folder"
}

tell() { printf '\n# %s\n' "$*"; }

show() {
    printf '$ %s\n' "$1"
    eval "$1"
}

cd "$folder"
trap clean_up EXIT

tell "Mount a queue. It needs no configuration and no root."
show 'jobfs mount q --state state'
show 'grep ^enforce q/status'
show 'seq 5000000 -1 1 > big.txt'

tell "Ask for 100 MiB, for a sort that needs more."
show "echo 'RequestMemory=100 Name=big sort -S 1G -o sorted.txt big.txt' > q/run"
show 'cat q/wait/big'
show 'cat q/jobs/big/why'

tell "One write raises the request, and that alone releases the job."
show 'echo 1G > q/jobs/big/RequestMemory'
show 'cat q/wait/big q/jobs/big/MemoryUsage'
show 'wc -l sorted.txt'

tell "A mistake fails the write, and says how to mend it."
show "echo 'RequestMemroy=1G true' > q/run || cat q/error"

tell "With no request, a job grows in place and loses no work."
show "echo 'Name=py python3 -c \"print(len(b\\\"x\\\" * 400_000_000))\"' > q/run"
show 'cat q/wait/py q/jobs/py/stdout q/jobs/py/NumJobStarts q/jobs/py/MemoryUsage'

tell "A script can watch with inotify. This one raises the request of any job held for memory."
printf '$ %s\n' 'examples/raise-on-hold.sh q &'
"$examples/raise-on-hold.sh" q &
watcher=$!
show "echo 'int main(void) { return 0; }' > hello.c"
show "echo 'RequestMemory=2 Name=cc gcc -O2 -pipe -include stdio.h -c hello.c' > q/run"
show 'until [ "$(cat q/wait/cc)" != held ]; do inotifywait -qq -t 1 -e modify q/jobs/cc/state || :; done'
kill "$watcher"
watcher=

tell "What ran."
show 'cat q/history'

tell "Two jobs that each need 450 MiB meet on a machine of 600."
show 'jobfs unmount q && jobfs mount q --state small --cpus 2 --memory 600M'
show 'grep ^parking q/status'
cat >grow.py <<'END'
import time
held = []
for step in range(9):
    held.append(bytes([step]) * (50 << 20))
    time.sleep(0.1)
print(sum(block[-1] for block in held))
END
show "printf 'Name=%s python3 grow.py\n' first second > q/run"
show 'cat q/wait/first q/wait/second q/jobs/{first,second}/stdout'
show "grep -hi 'parked$\|evicted' q/jobs/{first,second}/log || :"
show 'grep . q/jobs/{first,second}/NumJobStarts'
if grep -qx 'parking none' q/status; then
    tell "Nothing can be parked here, so one had to start again. parking_reason says what would help."
elif [ "$(cat q/jobs/{first,second}/NumJobStarts)" = $'1\n1' ]; then
    tell "Both finished in their first run."
fi
