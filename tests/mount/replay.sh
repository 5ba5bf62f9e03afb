# shellcheck shell=bash
# The benchmark that replays a trace through the estimator.
. tests/lib.sh

test_a_grown_job_is_charged_its_last_size_throughout() {
    # 256 MiB grows to 384 and then 576, of which 432 are used.
    printf 'Wall_Time,cores,memory,category\r\n10,1,432,"a,b"\r\n5,1,-1,a\r\n' >trace.csv
    "$BUILD/bench/replay" trace.csv >result
    assert_has result '^unused memory-time 25.0%$'
    assert_has result '^jobs that grew +100.0%$'
    assert_has result '^left out +1,'
}

test_a_bad_trace_is_refused_by_line() {
    printf 'category,memory,wall_time\na,1,1\na,2G,1\n' >trace.csv
    assert_fails "$BUILD/bench/replay" trace.csv
    assert_has "$SCRATCH/output" 'trace.csv:3: memory "2G" is not a number'
}
