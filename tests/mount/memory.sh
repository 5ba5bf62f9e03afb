# shellcheck shell=bash
# What the scheduler does with a job that outgrows its request.
. tests/lib.sh

value() { cat "$Q/jobs/$1/$2"; }
at_least() { [ "$(value "$1" "$2")" -ge "$3" ] 2>/dev/null; }

test_hold_is_lifted_only_by_a_request_that_covers_the_usage() {
    mount_tree
    id=$(submit 'RequestMemory=40 hog 100 1')
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/HoldReasonCode" 34
    assert_has "$Q/jobs/$id/why" 'lower bound'

    assert_refused EBUSY "$Q/jobs/$id/ctl" release
    assert_has "$Q/error" 'RequestMemory'
    echo 30 >"$Q/jobs/$id/RequestMemory"
    assert_reads "$Q/jobs/$id/state" held

    echo 200 >"$Q/jobs/$id/RequestMemory"
    assert_ends "$id" completed
    assert_eq "$(grep -c '^[12]\b' "$Q/jobs/$id/attempts")" 2
}

test_the_command_that_why_suggests_works() {
    mount_tree
    id=$(submit 'RequestMemory=60 hog 80 1')
    assert_ends "$id" held
    eval "$(grep '^  echo' "$Q/jobs/$id/why")"
    assert_ends "$id" completed
}

test_a_request_does_not_lift_a_hold_by_hand() {
    mount_tree
    id=$(submit 'RequestMemory=40 gate a')
    echo hold >"$Q/jobs/$id/ctl"
    echo 200 >"$Q/jobs/$id/RequestMemory"
    assert_reads "$Q/jobs/$id/state" held
}

test_rerun_forgets_past_usage() {
    mount_tree
    id=$(submit 'RequestMemory=40 test -e small || hog 100 1')
    assert_ends "$id" held
    touch small
    echo rerun >"$Q/jobs/$id/ctl"
    assert_ends "$id" completed
    assert_between "$(value "$id" MemoryUsage)" 0 10
}

test_a_request_that_follows_usage_grows_in_its_first_run() {
    mount_tree --memory 1G
    id=$(submit 'RequestMemory="Max(50, MemoryUsage)" hog 300 1')
    assert_reads "$Q/jobs/$id/OnMemoryExceeded" grow
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
    assert_between "$(value "$id" MemoryProvisioned)" 300 480
    assert_eq "$(value "$id" RequestMemory)" "$(value "$id" MemoryUsage)"
    assert_between "$(timeout 1 cat "$Q/wait/events.0" | grep -c " $id grew")" 1 6
}

test_growth_stops_at_max_memory() {
    mount_tree
    id=$(submit 'RequestMemory=30 OnMemoryExceeded=grow MaxMemory=80 hog 150 2')
    assert_ends "$id" held
    assert_has "$Q/jobs/$id/why" '80 MiB of MaxMemory'
    echo 300 >"$Q/jobs/$id/MaxMemory"
    assert_ends "$id" completed
}

test_growth_stops_where_no_slot_could_fit_it() {
    mount_tree --memory 100M
    id=$(submit 'hog 200 2')
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/HoldReasonCode" 34
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
    assert_has "$Q/jobs/$id/why" 'This machine has 100 MiB'
}

test_a_growing_job_pauses_while_room_is_coming() {
    mount_tree --memory 300M
    neighbour=$(submit 'RequestMemory=220 gate neighbour')
    id=$(submit 'RequestMemory=50 OnMemoryExceeded=grow hog 150 2')
    eventually has "$Q/jobs/$id/why" 'paused'
    assert_reads "$Q/jobs/$id/state" running
    newcomer=$(submit 'RequestMemory=1 true')
    assert_reads "$Q/jobs/$newcomer/state" idle

    open_gate neighbour
    for job in "$neighbour" "$id" "$newcomer"; do assert_ends "$job" completed; done
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
}

test_jobs_that_wait_for_each_others_room_do_not_deadlock() {
    mount_tree --memory 200M
    older=$(submit 'RequestMemory=100 OnMemoryExceeded=grow gate go; hog 150 2')
    younger=$(submit 'RequestMemory=100 OnMemoryExceeded=grow gate go; hog 150 2')
    open_gate go
    assert_ends "$older" completed
    assert_ends "$younger" completed
    assert_eq "$(value "$older" NumJobStarts) $(value "$younger" NumJobStarts)" "1 2"
}

test_a_job_that_outgrows_its_slot_moves_to_a_larger_one() {
    configure <<<'machine = { cpus = 2; memory = "500M"; };
        slots = ( { memory = "60M"; }, { memory = "400M"; } );'
    mount_tree
    id=$(submit 'RequestMemory="Max(40, MemoryUsage)" hog 150 2')
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/NumJobStarts" 2
    assert_has "$Q/jobs/$id/LastRemoteHost" '^slot2@'
}

test_a_suspended_job_carries_on_with_a_larger_request() {
    mount_tree
    id=$(submit 'RequestMemory=40 OnMemoryExceeded=suspend echo began; hog 120 2')
    assert_ends "$id" suspended
    assert_refused EBUSY "$Q/jobs/$id/ctl" continue
    assert_refused EBUSY "$Q/jobs/$id/RequestMemory" 100G
    assert_reads "$Q/jobs/$id/RequestMemory" 40

    echo 200 >"$Q/jobs/$id/RequestMemory"
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
    assert_reads "$Q/jobs/$id/stdout" began
}

test_a_job_suspended_for_memory_survives_a_restart() {
    mount_tree
    id=$(submit 'RequestMemory=40 OnMemoryExceeded=suspend hog 120 2')
    assert_ends "$id" suspended
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/jobs/$id/state" suspended
    echo 200 >"$Q/jobs/$id/RequestMemory"
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
}

test_a_suspended_job_is_held_after_the_configured_time() {
    configure <<<'memory = { on_exceeded = "suspend"; suspend_timeout = 1; };'
    mount_tree
    id=$(submit 'RequestMemory=40 hog 120 30')
    await "$id" held
    assert_reads "$Q/jobs/$id/HoldReasonCode" 34
    assert_has "$Q/jobs/$id/HoldReason" 'suspended for 1 s'
}

test_remove_gives_the_reason() {
    mount_tree
    id=$(submit 'RequestMemory=40 OnMemoryExceeded=remove hog 120 2')
    assert_ends "$id" removed
    assert_has "$Q/jobs/$id/why" 'more than the 40 MiB it requested'
}

test_a_running_job_resizes_in_place() {
    mount_tree --memory 300M
    id=$(submit 'RequestMemory=30 gate first; hog -g second 100')
    eventually test -e first.reached
    assert_refused EBUSY "$Q/jobs/$id/RequestMemory" 400
    assert_has "$Q/error" 'room for 300 MiB'
    echo 290 >"$Q/jobs/$id/RequestMemory"
    assert_reads "$Q/slots/slot1/Memory" 10
    open_gate first
    eventually at_least "$id" MemoryUsage 100

    assert_refused EBUSY "$Q/jobs/$id/RequestMemory" 50
    waiting=$(submit 'RequestMemory=100 true')
    assert_reads "$Q/jobs/$waiting/state" idle
    echo 150 >"$Q/jobs/$id/RequestMemory"
    assert_ends "$waiting" completed
    open_gate second
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/NumJobStarts" 1
}

test_an_evicted_job_never_sits_idle_above_its_request() {
    configure <<<'machine = { cpus = 4; memory = "1G"; }; memory = { enforce = "none"; };'
    mount_tree
    fixed=$(submit 'RequestMemory=20 hog -g end 60')
    growing=$(submit 'RequestMemory=20 OnMemoryExceeded=grow hog -g end 60')
    eventually at_least "$fixed" MemoryUsage 60
    eventually at_least "$growing" MemoryUsage 60
    echo drain >"$Q/slots/slot1/ctl"
    echo evict >"$Q/slots/slot1/ctl"

    assert_ends "$fixed" held
    assert_reads "$Q/jobs/$fixed/HoldReasonCode" 34
    assert_reads "$Q/jobs/$growing/state" idle
    at_least "$growing" RequestMemory 60
}

test_without_enforcement_the_worst_overdrawer_goes_when_memory_is_short() {
    configure <<<'machine = { cpus = 4; memory = "250M"; }; memory = { enforce = "none"; };'
    mount_tree
    mild=$(submit 'RequestMemory=20 hog -g end 40')
    worst=$(submit 'RequestMemory=20 hog -g end 110')
    eventually at_least "$mild" MemoryUsage 40
    eventually at_least "$worst" MemoryUsage 110
    assert_reads "$Q/jobs/$worst/state" running

    honest=$(submit 'RequestMemory=150 hog -g end 130')
    assert_ends "$worst" held
    open_gate end
    assert_ends "$mild" completed
    assert_ends "$honest" completed
    assert_reads "$Q/jobs/$honest/NumJobStarts" 1
}

test_a_request_is_learned_and_kept_over_a_restart() {
    mount_tree
    first=$(submit 'hog 60 0.6')
    assert_reads "$Q/jobs/$first/RequestMemory" 256
    assert_ends "$first" completed
    assert_between "$(value "$first" SuggestedMemory)" 62 90

    jobfs unmount "$Q"
    mount_tree
    assert_between "$(value "$(submit 'hog 60 0.7')" RequestMemory)" 60 90
    assert_reads "$Q/jobs/$(submit 'true')/RequestMemory" 256
    assert_between "$(value "$(submit 'RequestMemory=0 hog 60 0.6')" RequestMemory)" 60 90
}

test_queued_jobs_learn_from_the_first_of_their_kind() {
    mount_tree --cpus 1
    printf 'Name=%s hog 30 0.6\n' first second >"$Q/run"
    assert_ends second completed
    assert_between "$(value second MemoryProvisioned)" 30 60
}

test_retry_requests_come_from_the_submit_file() {
    mount_tree
    cat >"$Q/submit" <<END
executable = $(command -v hog)
arguments = 100 1
request_memory = 20
retry_request_memory = 60, 200
queue
END
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/RequestMemory" 200
}

test_a_steady_job_is_drawn_steady_to_its_end() {
    mount_tree
    id=$(submit 'hog -g end 60')
    eventually at_least "$id" MemoryUsage 60
    open_gate end
    assert_ends "$id" completed
    assert_between "$(awk -F'\t' 'NR == 1 { for (i = 1; i <= NF; i++) if ($i ~ /^memory/) column = i }
        END { print int($column) }' "$Q/jobs/$id/usage")" 60 70
}

test_a_request_that_follows_usage_still_stops_at_max_memory() {
    mount_tree
    id=$(submit 'RequestMemory="Max(32, MemoryUsage)" MaxMemory=60 hog 100 2')
    assert_ends "$id" held
    assert_refused EBUSY "$Q/jobs/$id/ctl" release
    eval "$(grep '^  echo .*MaxMemory' "$Q/jobs/$id/why")"
    assert_ends "$id" completed
}

test_a_suspended_job_is_offered_only_what_there_is_room_for() {
    mount_tree --memory 300M
    submit 'RequestMemory=150 gate neighbour'
    id=$(submit 'RequestMemory=100 OnMemoryExceeded=suspend hog 120 2')
    assert_ends "$id" suspended
    eval "$(grep '^  echo' "$Q/jobs/$id/why")"
    assert_ends "$id" completed
}

test_a_job_that_its_slot_could_never_satisfy_is_held_not_suspended() {
    mount_tree --memory 60M
    assert_ends "$(submit 'RequestMemory=60 OnMemoryExceeded=suspend hog 120 2')" held
}

test_a_suspended_job_follows_the_expression_of_its_request() {
    mount_tree
    id=$(submit '+Need=32 RequestMemory=Need OnMemoryExceeded=suspend hog 60 2')
    assert_ends "$id" suspended
    echo 100 >"$Q/jobs/$id/+Need"
    assert_ends "$id" completed
}

test_a_resize_respects_a_start_on_the_request() {
    configure <<<'policy = { start = "TARGET.RequestMemory <= 40"; };'
    mount_tree
    id=$(submit 'RequestMemory=32 gate a')
    assert_refused EBUSY "$Q/jobs/$id/RequestMemory" 100
    echo 40 >"$Q/jobs/$id/RequestMemory"
    assert_reads "$Q/jobs/$id/MemoryProvisioned" 40
}

test_a_request_for_all_of_a_slot_reads_as_what_it_got() {
    mount_tree --memory 200M
    assert_reads "$Q/jobs/$(submit 'RequestMemory=TARGET.Memory gate a')/RequestMemory" 200
}

test_address_space_is_not_guessed_from_usage() {
    configure <<<'memory = { enforce = "rlimit"; };'
    mount_tree
    for _ in 1 2; do assert_ends "$(submit 'hog -r 100 1')" completed; done
    id=$(submit 'hog 300')
    assert_ends "$id" failed
    assert_reads "$Q/jobs/$id/SuggestedMemory" 512
}

test_bad_requests_are_refused() {
    mount_tree
    mkdir "$Q/jobs/a"
    echo 1.5GiB >"$Q/jobs/a/RequestMemory"
    for bad in -1 4X lots '1 / 0' '"2G"' true 'RequestMemory * 2' 'nosuch(1)' 'MemoryUsge * 2' ''; do
        assert_refused EINVAL "$Q/jobs/a/RequestMemory" "$bad"
        assert_reads "$Q/jobs/a/RequestMemory" 1536
    done
}
