# shellcheck shell=bash
# condor_hold, condor_release, condor_rm and condor_qedit.
. tests/compat-lib.sh

statuses() { condor_q -allusers -af JobStatus | xargs; }

# queue_idle COUNT: jobs that no slot takes
queue_idle() { queue_held "$1" 'hold = false' 'requirements = false'; }

test_acts_on_ids() {
    mount_tree
    queue_idle 3
    assert_prints $'Job 1.0 held\nJob 1.2 held' condor_hold 1.0 1.2
    assert_eq "$(statuses)" '5 1 5'
    assert_rejects '^Job 1.0 already held$' condor_hold 1.0
    assert_rejects '^Job 1.1 not held to be released$' condor_release 1.1
    assert_prints 'Job 1.0 released' condor_release 1.0
    assert_prints 'Job 1.1 marked for removal' condor_rm 1.1 -reason 'not needed'
    assert_reads "$Q/jobs/1.1/RemoveReason" 'not needed'
    assert_rejects '^Job 1.1 not found$' condor_rm 1.1 1.0
    assert_eq "$(statuses)" 5
}

test_acts_on_groups() {
    mount_tree
    queue_idle 3
    queue_idle 2
    mkdir "$Q/jobs/draft"
    assert_prints 'All jobs in cluster 1 have been held' condor_hold 1 -reason $'two\nlines'
    assert_reads "$Q/jobs/1.2/HoldReason" 'two\nlines'
    assert_prints 'All jobs matching constraint (ProcId > 0) have been released' \
        condor_release -constraint 'ProcId > 0'
    assert_eq "$(statuses)" '5 1 1 1 1'
    assert_rejects "^Couldn't find/release all jobs in cluster 2$" condor_release 2
    assert_prints "All jobs of user \"$ME\" have been held" condor_hold "$ME"
    assert_eq "$(statuses)" '5 5 5 5 5'
    assert_rejects "Couldn't find/remove" condor_rm 'x" || true || "'
    assert_rejects 'did not specify' condor_rm
    assert_rejects "can't mix" condor_rm -all 1
    assert_prints 'All jobs have been marked for removal' condor_rm -a
    assert_reads "$Q/jobs/draft/state" draft
    assert_prints 'There are no jobs in the queue' condor_rm -all
}

test_stopping_a_cluster_starts_none_of_it() {
    mount_tree --cpus 1
    queue_held 3 'hold = false' "executable = $(command -v gate)" 'arguments = go'
    await 1.0 running
    condor_hold 1 -reason pause
    queue_held 3 'hold = false' "executable = $(command -v gate)" 'arguments = go'
    await 2.0 running
    condor_rm 2
    assert_eq "$(cat "$Q"/jobs/[12].[012]/NumJobStarts | xargs)" '1 0 0 1 0 0'
}

test_raising_the_request_and_releasing() {
    mount_tree
    submit 'RequestMemory=20 hog -g go 60' >/dev/null
    submit 'RequestMemory=20 hog -g go 60' >/dev/null
    assert_ends 1.0 held
    assert_ends 2.0 held
    assert_rejects 'would only be held again' condor_release 1.0
    assert_rejects 'would only be held again' condor_release -all
    assert_prints 'Set attribute "RequestMemory" for 2 matching jobs.' \
        condor_qedit "$ME" RequestMemory 200
    assert_prints 'Job 1.0 released' condor_release 1.0
    open_gate go
    assert_ends 1.0 completed
    assert_ends 2.0 completed
    assert_prints 'All jobs in cluster 2 have been released' condor_release 2
}

test_an_edit_of_args_changes_the_arguments() {
    mount_tree
    queue_held 1
    condor_qedit 1.0 Args '"a b"'
    assert_reads "$Q/jobs/1.0/Arguments" 'a b'
}

test_edits() {
    mount_tree
    queue_held 2
    queue_held 1
    condor_qedit 1 JobPrio -5 Tag '"a = b"'
    condor_qedit 1.1 2.0 RequestMemory=2G
    condor_qedit -constraint 'ClusterId == 2' Tag 'ProcId + 7'
    assert_prints $'-5 a = b false\n-5 a = b true\n0 7 true' \
        condor_q -af JobPrio Tag 'RequestMemory == 2048'

    assert_rejects 'read-only' condor_qedit 1.0 JobPrio 9 Owner '"other"'
    assert_rejects 'ERROR' condor_qedit 1.0 Tag $'1\nJobPrio = 9'
    assert_rejects 'cannot be the name' condor_qedit 1.0 $'#\nJobPrio' 9
    assert_rejects 'Not all' condor_qedit 1.0 7.0 JobPrio 9
    assert_reads "$Q/jobs/1.0/JobPrio" -5
    assert_rejects 'expression required' condor_qedit 1.0 Tag
    assert_rejects 'No jobs match' condor_qedit 7 Tag 1
    assert_rejects usage condor_qedit 1.0
}

test_keeps_to_the_caller_s_own_jobs() {
    need_root
    chmod 755 "$SCRATCH"
    cp -r "$BUILD/compat" "$BUILD/jobfs" "$SCRATCH"
    mount_tree --shared
    local as_other=(setpriv --reuid 54321 --regid 54321 --clear-groups env
        PATH="$SCRATCH/compat" ASAN_OPTIONS=detect_leaks=0)
    queue_held 2
    printf 'executable = /bin/true\nhold = true\nqueue 2\n' | "${as_other[@]}" condor_submit

    assert_prints $'2\n2' "${as_other[@]}" condor_q -af ClusterId
    assert_prints $'1\n1\n2\n2' "${as_other[@]}" condor_q -allusers -af ClusterId
    assert_exits 0 "${as_other[@]}" condor_q
    assert_said '^Total for 54321: 2 jobs'
    assert_said '^Total for all users: 4 jobs'
    assert_rejects '^Permission denied to remove job 1.0$' "${as_other[@]}" condor_rm 1.0
    assert_rejects 'belongs to root' "${as_other[@]}" set_memory 100 root
    assert_prints 'Set attribute "Tag" for 2 matching jobs.' \
        "${as_other[@]}" condor_qedit -constraint true Tag 1
    assert_exits 0 "${as_other[@]}" condor_rm -all
    assert_prints $'1\n1' condor_q -af ClusterId
}
