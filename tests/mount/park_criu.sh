# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand them
# Parking with criu: what comes back, what is refused, and what a crash leaves.
. tests/park-lib.sh

test_a_job_carries_on_after_being_parked_twice() {
    mount_parking criu
    submit 'RequestMemory=200 RequestDisk=1G echo $$; echo kept >$TMPDIR/note; hog -g one 64 &&'\
' echo $$ && hog -g two 64 && cat /proc/$$/comm $TMPDIR/note; exit 7'
    await_usage 1.0 64
    park 1.0
    assert_eq "$(processes_of 1.0)" ""
    assert_between "$(du -sm "$STATE/images" | cut -f 1)" 64 100
    assert_eq "$(fincore -nbo RES "$STATE"/images/1.0.*/pages-* | sort -nu | xargs)" 0
    unpark 1.0
    assert_no_image
    open_gate one
    eventually has_lines "$Q/jobs/1.0/stdout" 2
    park 1.0
    unpark 1.0
    open_gate two
    assert_ends 1.0 failed
    assert_reads "$Q/jobs/1.0/ExitCode" 7
    assert_reads "$Q/jobs/1.0/NumJobStarts" 1
    local pid
    pid=$(head -n 1 "$Q/jobs/1.0/stdout")
    assert_reads "$Q/jobs/1.0/stdout" "$pid"$'\n'"$pid"$'\nbash\nkept'
    assert_between "$(cat "$Q/jobs/1.0/MemoryUsage")" 64 72
    assert_no_image
}
