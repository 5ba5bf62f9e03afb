# shellcheck shell=bash
# Real programs under enforcement: true figures, right output, and nothing hidden.
. tests/enforce-lib.sh

# assert_usage_near JOB KIB: within 10%
assert_usage_near() { assert_usage "$1" $(($2 * 9 / 10240)) $(($2 * 11 / 10240 + 1)); }

a_job_that_needs_2000_mib_runs_once() {
    cat >big.py <<'END'
data = b"ab" * (1000 << 20)
print(len(data), data[::4099].count(b"a"))
END
    submit 'RequestMemory="Max(500, MemoryUsage)" Name=big python3 big.py'
    assert_ends big completed
    assert_reads "$Q/jobs/big/stdout" '2097152000 255813'
    assert_reads "$Q/jobs/big/NumJobStarts" 1
    assert_usage big 2000 2040
}

threads_are_measured_to_their_last_moment() {
    cat >threads.py <<'END'
import os, threading
kept = []
threads = [threading.Thread(target=lambda: kept.append(b"x" * (8 << 20))) for _ in range(16)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(*[line.split()[1] for line in open("/proc/self/status") if "RssAnon" in line], flush=True)
os._exit(0)
END
    submit 'RequestMemory=200 Name=job python3 threads.py'
    assert_ends job completed
    assert_usage_near job "$(value job stdout)"
}

a_suspended_pipeline_sorts_right() {
    submit 'RequestMemory=8 OnMemoryExceeded=suspend Name=job seq 500000 | sort -rn -S 200M | { gate g; tac; }'
    assert_ends job suspended
    put "$Q/jobs/job/RequestMemory" 250
    open_gate g
    assert_ends job completed
    seq 500000 | cmp - "$Q/jobs/job/stdout"
}

a_mapped_file_is_free() {
    head -c 200M /dev/zero >file
    dd of=file oflag=nocache conv=notrunc,fdatasync count=0 status=none
    submit 'RequestMemory=8 Name=job hog -m file 1 0.5'
    assert_ends job completed
    assert_usage job 1 4
}

a_storm_of_forks_is_judged_by_its_sum() {
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=64 Name=light for i in $(seq 500); do /bin/true & done; wait'
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=64 Name=heavy for i in $(seq 40); do hog 4 999 & echo $! >>pids; done; wait'
    assert_ends light completed
    assert_held_for_memory heavy
    while read -r pid; do is_gone "$pid" || fail "process $pid is left"; done <pids
}

test_a_job_that_needs_2000_mib_runs_once() { under auto a_job_that_needs_2000_mib_runs_once; }
test_threads_are_measured() { under auto threads_are_measured_to_their_last_moment; }
test_a_suspended_pipeline_sorts_right() { under auto a_suspended_pipeline_sorts_right; }
test_a_mapped_file_is_free() { under auto a_mapped_file_is_free; }
test_a_storm_of_forks() { under auto a_storm_of_forks_is_judged_by_its_sum; }

test_poll_threads_are_measured() { under poll threads_are_measured_to_their_last_moment; }
test_poll_a_suspended_pipeline_sorts_right() { under poll a_suspended_pipeline_sorts_right; }
test_poll_a_mapped_file_is_free() { under poll a_mapped_file_is_free; }
test_poll_a_storm_of_forks() { under poll a_storm_of_forks_is_judged_by_its_sum; }

test_poll_a_process_without_its_main_thread_is_measured() {
    mount_enforcing poll
    cat >orphan.py <<'END'
import ctypes, threading, time
def work():
    while "State:\tZ" not in open("/proc/self/status").read(): time.sleep(0.01)
    data = b"x" * (100 << 20)
    time.sleep(999)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(None)
END
    submit 'RequestMemory=64 Name=job python3 orphan.py'
    assert_held_for_memory job
}

test_env_shows_all_that_a_job_got() {
    mount_tree
    local plain scratch job
    plain=$(TMPDIR=/my/own jobfs run env)
    scratch=$(TMPDIR=/my/own sh -c 'echo "Name=disk RequestDisk=1M cat /proc/\$\$/environ" >"$JOBFS/run"' && echo disk)
    for job in "$plain" "$scratch"; do
        assert_ends "$job" completed
        diff <(tr '\0' '\n' <"$Q/jobs/$job/stdout" | sort) <(tr '\0' '\n' <"$Q/jobs/$job/env" | sort)
    done
    assert_has "$Q/jobs/$plain/stdout" '^TMPDIR=/my/own$'
}

test_the_oom_score_rises_only_over_the_request_and_limits_says_so() {
    mount_tree
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=32 OnMemoryExceeded=suspend Name=job echo $$ >pid; gate g; hog 64 999'
    eventually test -e g.reached
    local file usual
    file=/proc/$(cat pid)/oom_score_adj usual=$(cat "$file")
    assert_between "$usual" 0 "$(sed 's/^-.*/0/' /proc/self/oom_score_adj)"
    assert_has "$Q/jobs/job/limits" '^oom_score_adj_over_limit 1000$'
    open_gate g
    assert_ends job suspended
    assert_reads "$file" 1000
    put "$Q/jobs/job/RequestMemory" 100
    eventually reads "$file" "$usual"
}
