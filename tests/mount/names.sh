# shellcheck shell=bash
# Each user's job names are their own.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

test_a_name_means_the_callers_own_job() {
    mount_shared
    as 61001 'echo "Name=a echo one" > $Q/run'
    assert_ends a completed
    as 61002 'echo "Name=a echo two; false" > $Q/run; test "$(cat $Q/wait/a)" = failed'
    for _ in 1 2; do
        assert_eq "$(as 61001 'cat $Q/wait/a $Q/jobs/a/stdout $Q/jobs/2.0/Owner; ls $Q/jobs' | xargs)" "completed one 61002 2.0 a"
        assert_eq "$(as 61002 'cat $Q/jobs/{a,2.0}/stdout $Q/by-state/completed/*/Owner' | xargs)" "two two 61001"
    done
    as 61001 'echo "Name=b After=a true" > $Q/run; echo "set JobPrio=3 a" > $Q/ctl'
    assert_ends b completed
    assert_eq "$(cat "$Q"/jobs/{1,2}.0/JobPrio | xargs)" "3 0"

    assert_refused ENOENT "$Q/ctl" 'rerun a'
    assert_has "$Q/error" 'several other users'
    assert_has "$Q/jobs/2.0/why" 'jobs/2.0/'
    jobfs unmount "$Q"
    mount_tree --shared
    as 61002 'rm -r $Q/jobs/a'
    assert_reads "$Q/jobs/a/Owner" 61001
}

test_mkdir_and_mv_take_a_name_that_another_has() {
    mount_shared
    as 61001 'mkdir $Q/jobs/{a,b,c}'
    cd "$Q/jobs/b" || return
    as 61002 'cd $Q/jobs; test -d a; mkdir a other; mv other b; echo true > a/command'
    mkdir "$Q/jobs/c"
    assert_reads Owner 61001
    assert_eq "$(as 61002 'cat $Q/jobs/{a,b}/Owner' | xargs)" "61002 61002"
    assert_eq "$(as 61001 'cat $Q/jobs/{a,b,c}/Owner $Q/jobs/a/command' | xargs)" "61001 61001 61001"
    assert_fails as 61002 'mkdir $Q/jobs/a'
    assert_fails as 61002 'mv -T $Q/jobs/a $Q/jobs/b'
    as 61001 'mkdir $Q/jobs/d'
    denied 61002 'mv $Q/jobs/d $Q/jobs/e'
}

test_users_who_look_at_once_each_get_their_own() {
    mount_shared
    local lookers=()
    for user in 61001 61002; do as $user 'mkdir $Q/jobs/a'; done
    for user in 61001 61002; do
        as $user 'for _ in {1..300}; do read -r owner < $Q/jobs/a/Owner; test $owner = $UID; done' &
        lookers+=($!)
    done
    for looker in "${lookers[@]}"; do wait "$looker"; done
}
