# shellcheck shell=bash
# shellcheck disable=SC2016 # $(...) in single quotes is the submit language's
# The `submit` file and `jobfs submit`, through a real mount.
. tests/lib.sh

# describe LINE...: a description of a job that runs `echo`
describe() { printf '%s\n' 'executable = /bin/echo' "$@"; }

jobs_listed() { find "$Q/jobs" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | xargs; }
jobs_are() { [ "$(jobs_listed)" = "$1" ]; }
pour() { cat "$1" >"$Q/submit"; }

# padded SIZE TEXT: a description of exactly that size, which ends in the text
padded() {
    local head
    head=$(describe 'hold = true')
    printf '%s\n#%*s\n%s' "$head" $(($1 - ${#head} - ${#2} - 3)) '' "$2"
}

test_a_file_runs_with_its_arguments_directory_and_environment() {
    mount_tree
    mkdir run
    printf '#!/bin/sh\necho "$1|$A|${KEPT:-}|${LEFT:-}|$PWD"\n' >show
    chmod +x show
    printf '%s\n' 'executable = show' "arguments = \"'a  \$(n)'\"" 'environment = "A=$(Process)"' \
        'getenv = KEPT' 'initialdir = run' 'output = $(Cluster).$(Process).out' \
        'request_memory = 0.1G' '+Tag = "t"' 'queue n in (x, y)' >job.sub
    KEPT=1 LEFT=1 cat job.sub >"$Q/submit"
    assert_ends 1 $'completed\ncompleted'
    assert_reads run/1.1.out "a  y|1|1||$WORK/run"
    assert_reads "$Q/jobs/1.0/RequestMemory" 103
    assert_reads "$Q/jobs/1.0/+Tag" t
    assert_eq "$(basename "$(readlink "$Q/last")")" 1.1
}

test_lines_from_several_writers_make_one_job() {
    mount_tree
    {
        echo executable=/bin/echo
        /bin/echo arguments=x
        echo queue
    } >"$Q/submit"
    : >"$Q/submit"
    assert_eq "$(jobs_listed)" 1.0
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" x
}

test_one_open_is_one_cluster_and_reads_back_its_ids() {
    local first second third
    mount_tree
    exec 3<>"$Q/submit"
    describe 'queue 2' >&3
    read -r first <&3
    read -r second <&3
    assert_eq "$(submit true)" 2.0
    printf 'arguments = late\nque' >&3
    echo ue >&3
    read -r third <&3
    exec 3>&-
    assert_eq "$first $second $third" "1.0 1.1 1.2"
    assert_ends 1.2 completed
    assert_reads "$Q/jobs/1.2/stdout" late
}

test_one_write_is_all_or_nothing() {
    mount_tree
    describe 'queue 3' 'request_memory = 2 gigs' queue >bad.sub
    assert_fails pour bad.sub
    assert_has "$SCRATCH/output" 'Invalid argument'
    assert_has "$Q/error" 'line 3: request_memory'
    assert_eq "$(jobs_listed)" ''
    describe queue >"$Q/submit"
    assert_eq "$(jobs_listed)" 1.0
}

test_nothing_is_queued_after_a_refused_line() {
    mount_tree
    exec 3>"$Q/submit"
    describe >&3
    if echo 'what?' >&3 || echo queue >&3; then fail "a write succeeded"; fi
    exec 3>&-
    assert_has "$Q/error" 'line 2: "what\?"'
    assert_eq "$(jobs_listed)" ''
}

test_a_short_file_without_a_final_newline_is_whole() {
    mount_tree
    printf 'executable = /bin/echo\r\nqueue two' >bad.sub
    assert_fails pour bad.sub
    # From a file, since bash writes a line at a time and only a first write counts at once.
    printf 'executable = /bin/echo\r\nqueue 2' >good.sub
    exec 3>"$Q/submit"
    cat good.sub >&3
    assert_eq "$(jobs_listed)" '1.0 1.1'
}

test_an_unended_queue_in_a_later_write_counts_at_the_close() {
    mount_tree
    exec 3>"$Q/submit"
    printf 'executable = /bin/echo\r\n' >&3
    printf 'queue 2' >&3
    assert_eq "$(jobs_listed)" ''
    exec 3>&-
    eventually jobs_are '1.0 1.1'
}

test_an_unended_line_counts_at_the_close_unless_it_was_cut_off() {
    mount_tree
    padded 4096 'queue 1' >cut.sub
    pour cut.sub
    eventually has "$Q/error" 'cut off'
    assert_eq "$(jobs_listed)" ''
    padded 4097 'queue 2' >whole.sub
    pour whole.sub
    eventually jobs_are '1.0 1.1'
    describe >"$Q/submit"
    eventually has "$Q/error" 'no .queue. statement'
}

test_limits_refuse_at_once() {
    mount_tree
    describe 'queue 2000000000' >many.sub
    describe 'include : /dev/zero' queue >endless.sub
    echo 'include : loop.sub' >loop.sub
    for file in many.sub endless.sub loop.sub; do
        assert_fails pour $file
        assert_has "$SCRATCH/output" 'File too large'
    done
    assert_eq "$(jobs_listed)" ''
}

test_files_and_commands_are_the_submitters() {
    mount_tree
    touch a.in b.in
    echo 'priority = 3' >common
    echo c >list
    describe 'include : common' 'include command : sh -c "echo batch_name = $WORD"' \
        'arguments = $(f)' 'queue f matching *.in' 'queue f from list' >job.sub
    WORD=hello cat job.sub >"$Q/submit"
    assert_ends 1 $'completed\ncompleted\ncompleted'
    assert_eq "$(cat "$Q"/jobs/1.{0,1,2}/stdout "$Q/jobs/1.2/JobPrio" | xargs)" 'a.in b.in c 3'
    assert_has "$Q/jobs/1.0/ad" 'JobBatchName = "hello"'

    describe 'include command : sh -c "echo oops >&2; exit 3"' queue >job.sub
    assert_fails pour job.sub
    assert_has "$Q/error" 'line 2: sh ended with status 3: oops'
}

test_another_user_includes_only_what_they_can_read() {
    local as=(setpriv --reuid 54321 --regid 54321 --clear-groups)
    need_root
    chmod 755 "$SCRATCH"
    mount_tree --shared
    (umask 077 && echo 'arguments = secret' >private)
    describe 'include : private' queue >job.sub
    assert_fails "${as[@]}" sh -c 'cat job.sub >"$JOBFS/submit"'
    assert_has "$SCRATCH/output" 'Permission denied'
    describe 'hold = true' 'queue arguments from id -G |' >job.sub
    "${as[@]}" sh -c 'cat job.sub >"$JOBFS/submit"'
    assert_reads "$Q/jobs/1.0/Arguments" 54321
}

test_an_include_may_lie_in_the_tree() {
    mount_tree
    assert_ends "$(submit true)" completed
    describe "queue arguments from $Q/jobs/1.0/state" >"$Q/submit"
    assert_reads "$Q/jobs/2.0/Arguments" completed
}

# Leaves $writer waiting for a command, $command, that never ends.
start_stuck_submit() {
    describe "include command : sh -c 'echo \$\$ >pid; exec gate never'" queue >stuck.sub
    cat stuck.sub >"$Q/submit" &
    writer=$!
    eventually test -s pid
    command=$(cat pid)
}

test_a_stuck_include_stalls_nobody_and_ends_with_its_writer() {
    mount_tree
    start_stuck_submit
    describe queue >"$Q/submit"
    assert_ends 2.0 completed
    kill "$writer"
    eventually is_gone "$writer"
    eventually is_gone "$command"
    assert_eq "$(jobs_listed)" 2.0
}

test_a_stuck_include_ends_at_an_unmount() {
    mount_tree
    start_stuck_submit
    timeout "$DEADLINE" jobfs unmount "$Q"
    if wait "$writer"; then fail "the write succeeded"; fi
    eventually is_gone "$command"
}

test_a_stuck_include_ends_with_a_killed_daemon() {
    ENDS_DEAD=1
    jobfs mount "$Q" --state "$STATE" -f &
    local daemon=$!
    eventually test -e "$Q/status"
    start_stuck_submit
    kill -9 "$daemon"
    eventually is_gone "$daemon"
    eventually is_gone "$command"
}

need_no_container_runtime() { ! type -P apptainer singularity | grep -q . || skip "apptainer is in PATH"; }

test_warnings_and_unmet_needs_reach_the_submitter_and_why() {
    need_no_container_runtime
    mount_tree
    describe 'request_memroy = 4G' 'container_image = docker://debian' queue >job.sub
    assert_eq "$(jobfs submit job.sub 2>warnings)" 1.0
    assert_has warnings 'job.sub line 2: request_memroy .* request_memory'
    assert_ends 1.0 held
    assert_has "$Q/jobs/1.0/why" 'request_memroy'
    assert_has "$Q/jobs/1.0/HoldReason" 'container \(docker://debian\)'
}

test_a_release_does_not_run_a_job_without_its_container() {
    need_no_container_runtime
    mount_tree
    describe 'requirements = Cpus > 0' 'queue container_image from (' a.sif b.sif ')' >"$Q/submit"
    put "$Q/ctl" 'release all'
    for job in 1.0 1.1; do
        assert_has "$Q/jobs/$job/why" 'never start.*HasContainer'
        assert_has "$Q/jobs/$job/Requirements" 'Cpus > 0'
    done
    put "$Q/jobs/1.1/Requirements" true
    assert_ends 1.1 completed
    assert_reads "$Q/jobs/1.0/state" idle
}

test_a_command_after_the_last_queue_is_reported() {
    describe 'priority = 1' queue 'priority = 2' queue 'priority = 3' >job.sub
    jobfs submit --dry-run job.sub >/dev/null 2>warnings
    assert_has warnings 'line 6: priority has no effect after the last'
    assert_eq "$(wc -l <warnings)" 1
}

test_the_command_adds_macros_lines_and_a_queue() {
    mount_tree
    describe 'b = file' 'arguments = $(a) $(b) $(Item)' >job.sub
    assert_eq "$(jobfs submit -a 'b = last' -q 'in (x y)' - 'a=100% é' <job.sub | xargs)" '1.0 1.1'
    assert_ends 1.1 completed
    assert_reads "$Q/jobs/1.1/stdout" '100% é last y'
}

test_the_command_submits_a_big_file_whole_or_not_at_all() {
    mount_tree
    {
        describe 'hold = true' queue
        seq -f '# %070g' 40000
        echo queue
    } >big.sub
    { cat big.sub && echo 'what?'; } >bad.sub
    assert_fails jobfs submit bad.sub
    assert_has "$SCRATCH/output" 'bad.sub line 40005'
    assert_eq "$(jobs_listed)" ''
    assert_eq "$(jobfs submit big.sub | xargs)" '1.0 1.1'
}

test_submitted_jobs_survive_a_restart() {
    mount_tree
    describe 'hold = true' 'arguments = $(Process)' 'queue 1000' >"$Q/submit"
    jobfs unmount "$Q"
    mount_tree
    echo release >"$Q/jobs/1.999/ctl"
    assert_ends 1.999 completed
    assert_reads "$Q/jobs/1.999/stdout" 999
}

test_retries_stop_at_their_limit() {
    mount_tree
    printf '%s\n' 'shell = echo try >>tries; exit 1' 'max_retries = 2' queue >"$Q/submit"
    assert_ends 1.0 failed
    assert_eq "$(wc -l <tries)" 3
}

test_a_dry_run_prints_json_and_needs_no_mount() {
    echo "'a b' c" >list
    describe 'arguments = "$(Item)"' 'environment = A=1' 'request_memory = 3 * 1024' \
        'rank = Memory' '+Sizes = {1, 2.5}' 'queue 2 from list' >job.sub
    jobfs submit --dry-run job.sub >jobs.json
    python3 - <<'END'
import json
first, job = json.load(open("jobs.json"))
names = "ProcId", "argv", "env", "RequestMemory", "Rank", "Sizes"
assert [job[name] for name in names] == [1, ["a b", "c"], {"A": "1"}, 3072, "Memory", [1, 2.5]], job
END
    echo 'what?' >>job.sub
    if jobfs submit --dry-run job.sub >jobs.json; then fail "a bad file passed"; fi
    assert_reads jobs.json ''
}

# shellcheck disable=SC2016
test_arguments_take_values_from_the_slot() {
    mount_tree
    printf '%s\n' 'executable = /bin/echo' 'request_memory = 300' \
        'arguments = -Xmx$$(Memory)m $$([TARGET.Memory / 2]) $$(Nosuch:none) $$(OpSys)' queue \
        'arguments = $$(Nosuch)' queue >job.sub
    cat job.sub >"$Q/submit"
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" '-Xmx300m 150 none LINUX'
    assert_ends 1.1 held
    assert_has "$Q/jobs/1.1/why" 'Nosuch.* has no value'
}

test_a_stuck_submit_from_a_loop_holds_up_nobody() {
    mount_tree
    mkfifo included
    cat >loop.py <<'END'
import contextlib, os, sys, threading

def open_submit(): return os.open(sys.argv[1], os.O_WRONLY)

for _ in range(5): os.close(open_submit())
writer = threading.Thread(target=os.write, args=(open_submit(), b"include : included\nqueue\n"))
writer.start()
with contextlib.suppress(OSError): os.unlink(sys.argv[1])
with open("included", "w") as included:
    os.write(open_submit(), b"executable = /bin/true\nqueue\n")
    included.write("executable = /bin/true\n")
writer.join()
END
    timeout -s KILL "$DEADLINE" python3 loop.py "$Q/submit"
    assert_eq "$(timeout "$DEADLINE" cat "$Q/wait/all" | grep -c completed)" 2
}

# A write holds its inode's lock. Two flock()s show that two opens have two inodes.
test_opens_of_run_share_no_inode_even_in_a_loop() {
    mount_tree
    cat >loop.py <<'END'
import fcntl, os, sys
from concurrent.futures import ThreadPoolExecutor

def open_run(): return os.open(sys.argv[1], os.O_WRONLY)
def by_another_thread(): return ThreadPoolExecutor().submit(open_run).result()

for second_open in open_run, by_another_thread:
    for _ in range(5): os.close(open_run())
    both = open_run(), second_open()
    for file in both: fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    for file in both: os.write(file, b"true\n"), os.close(file)
END
    timeout -s KILL "$DEADLINE" python3 loop.py "$Q/run"
    assert_eq "$(timeout "$DEADLINE" cat "$Q/wait/all" | grep -c completed)" 4
}
