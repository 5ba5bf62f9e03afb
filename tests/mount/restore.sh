# shellcheck shell=bash
# A restored backup does not know of all that the state directory has.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

restore() {
    jobfs unmount "$Q"
    rm "$STATE"/store.db*
    cp "$1" "$STATE/store.db"
    mount_tree --shared
}

test_no_id_with_output_or_a_run_is_used_again() {
    mount_shared
    jobfs backup empty.db
    as 61002 'echo "echo second" > $Q/run; cat $Q/wait/all; echo "Out=o Err=o sleep 100" > $Q/run'
    eventually test -e 61002/o
    restore empty.db
    as 61001 'echo "Name=a echo first" > $Q/run; cat $Q/wait/a'
    assert_reads "$Q/jobs/a/ClusterId" 3
    assert_eq "$(as 61002 'cat $STATE/output/1.0.out')" second
}

test_a_job_never_gets_the_output_of_anothers_with_its_id() {
    mount_shared
    jobfs backup empty.db
    as 61001 'for n in a b; do echo "Name=$n Requirements=false echo first" > $Q/run; done'
    jobfs backup first.db
    restore empty.db
    as 61002 'for _ in 1 2; do echo "echo second" > $Q/run; done; cat $Q/wait/all'
    restore first.db
    assert_eq "$(as 61001 'cat $Q/jobs/a/stdout')" ""
    as 61001 'echo true > $Q/jobs/b/Requirements; cat $Q/wait/b'
    assert_eq "$(as 61001 'cat $Q/jobs/b/stdout')" first
    denied 61002 'cat $STATE/output/2.0.out'
    assert_eq "$(as 61002 'cat $STATE/output/{1,2}.0.out.61002')" $'second\nsecond'
}
