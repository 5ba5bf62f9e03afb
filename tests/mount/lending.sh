# shellcheck shell=bash
# Lending what is requested and not used, and the benchmark of it.
. tests/park-lib.sh

lending() { configure <<<"machine = { cpus = 4; memory = 300; }; memory = { $1 };"; }

# The first job requests 200 MiB of 300 and holds 10 until `grow` opens. The second holds 150.
start_lender_and_borrower() {
    submit 'RequestMemory=200 hog -g grow 10 && hog -g full 190'
    submit 'RequestMemory=200 hog -g end 150 && echo whole'
    eventually test -e end.reached
    assert_has "$Q/jobs/1.0/why" 'It lends [0-9]+ MiB'
}

assert_both_end_in_one_run() {
    open_gate full
    open_gate end
    for job in 1.0 2.0; do
        assert_ends $job completed
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
    done
    assert_reads "$Q/jobs/2.0/stdout" whole
    assert_eq "$(status_of memory_lent_mib)" 0
}

lender_parks_borrower() {
    lending 'lend = "all";'
    mount_parking "$1"
    start_lender_and_borrower
    open_gate grow
    eventually test -e full.reached
    assert_reads "$Q/jobs/2.0/Parked" true
    assert_both_end_in_one_run
}

test_a_lender_gets_its_whole_request_by_parking_the_borrower() { lender_parks_borrower criu; }
test_a_borrower_goes_to_swap() { lender_parks_borrower swap; }

test_a_lender_stops_at_its_charge_with_no_daemon() {
    lending 'lend = "all"; lend_limit = 300;'
    mount_tree
    start_lender_and_borrower
    jobfs unmount "$Q"
    open_gate grow
    mount_tree
    eventually has "$Q/jobs/1.0/why" 'the rest of its request is lent'
    assert_fails test -e full.reached
    assert_both_end_in_one_run
}

test_why_and_top_say_how_to_start_more_jobs() {
    mount_tree --memory 300
    submit 'RequestMemory=200 hog -g end 10'
    submit 'RequestMemory=200 true'
    eventually has "$Q/jobs/2.0/why" 'Lending would make room.*memory.lend = "all", and turn on parking'
    jobfs top >frame
    assert_has frame '^More jobs could run: [0-9]+ MiB'
}

pack() { "$BUILD/bench/pack" trace.csv 2 "${1:-1000}" peak; }

test_the_benchmark_reads_a_trace_as_people_save_it() {
    # Each job uses 100 MiB for 90 s, and then 600 for 10. The second can start after 1.2 s.
    printf '\xef\xbb\xbfmemory_mib,"seconds",category,job\r\n600,100,"a,""b",x\r\n' >trace.csv
    printf '99.5,90.0,"a,""b",y\r\n100,90,"a,""b",x\r\n600,100,"a,""b",y\r\n' >>trace.csv
    pack >result
    assert_has result '^time +200 s +1[01][0-9] s$'
    assert_has result '^restarts +0 +0$'
    assert_has result '^speed-up 1\.[78][0-9]$'
}

test_the_benchmark_refuses_a_bad_trace() {
    printf 'job,category,seconds,memory_mib\nx,a,1,600\n' >trace.csv
    assert_fails pack 500
    assert_has "$SCRATCH/output" 'job x uses 600 MiB, and MEMORY is only 500 MiB'
    echo x,a,-2,600 >>trace.csv
    assert_fails pack
    assert_has "$SCRATCH/output" 'trace.csv:3: seconds is negative'
}
