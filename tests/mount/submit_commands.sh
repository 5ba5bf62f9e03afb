# shellcheck shell=bash
# The commands of a submit file that decide whether, when and with what a job runs.
# shellcheck disable=SC2016 # macros, and scripts for other shells, are in single quotes
. tests/compat-lib.sh

describe() { printf '%s\n' "$@" queue >job.sub; }

# Types the commands that a job's `why` offers.
follow_advice() { grep '^  echo ' "$Q/jobs/$1/why" >advice && bash -e advice; }

test_a_noop_job_ends_without_running() {
    mount_tree
    describe 'shell = touch ran$(Process)' 'log = log' 'noop_job = ProcId < 3' queue \
        'noop_job_exit_signal = 9' queue 'noop_job_exit_code = 3' queue
    jobfs submit job.sub 2>warnings
    assert_reads warnings ''
    assert_ends 1.0 completed
    assert_ends 1.1 failed
    assert_ends 1.2 failed
    assert_ends 1.3 completed
    assert_eq "$(echo ran*)" ran3
    assert_reads "$Q/jobs/1.1/ExitSignal" 9
    assert_reads "$Q/jobs/1.2/ExitCode" 3
    assert_has "$Q/jobs/1.0/why" 'never ran'
    assert_eq "$(grep -c '^005' log) $(grep -c '^001' log)" '4 1'
}

test_a_noop_node_lets_its_children_run() {
    mount_tree
    describe 'shell = touch $(JOB)' 'noop_job = "$(JOB)" == "a"'
    printf '%s\n' 'JOB a job.sub' 'JOB b job.sub' 'PARENT a CHILD b' >w.dag
    condor_submit_dag w.dag
    assert_ends 1.0 completed
    [ -e b ] && [ ! -e a ]
}

test_a_deferred_job_waits_for_its_time() {
    mount_tree
    describe 'executable = /bin/true' 'deferral_time = time() + 2' queue 'deferral_time = time() + 3600'
    jobfs submit job.sub
    assert_ends 1.0 completed
    assert_between $(($(cat "$Q/jobs/1.0/InitialWaitDuration"))) 2 "$DEADLINE"
    cp "$Q/jobs/1.1/why" before
    assert_has before 'it waits until'
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/jobs/1.1/why" "$(cat before)"
    follow_advice 1.1
    assert_ends 1.1 completed
}

test_a_job_that_misses_its_window_is_held() {
    mount_tree
    describe 'executable = /bin/true' 'deferral_time = time() - 100' queue 'deferral_window = 1000' \
        queue 'deferral_time = Unknown'
    jobfs submit job.sub
    assert_ends 1.1 completed
    for job in 1.0 1.2; do
        assert_ends $job held
        assert_reads "$Q/jobs/$job/HoldReasonCode" 20
        follow_advice $job
        assert_ends $job completed
    done
}

test_a_cron_job_waits_for_its_date() {
    mount_tree
    describe 'executable = /bin/true' 'cron_minute = 7' 'cron_hour = 3' 'cron_day_of_month = 29' 'cron_month = 2'
    jobfs submit job.sub
    assert_has "$Q/jobs/1.0/why" 'waits until 2...-02-29 03:07:00'
    follow_advice 1.0
    assert_ends 1.0 completed
    describe 'executable = /bin/true' 'cron_hour = 24'
    assert_fails jobfs submit job.sub
    assert_has "$SCRATCH/output" 'line 2: .*from 0 to 23'
}

test_a_job_is_left_in_the_queue_while_it_says_so() {
    echo 'retention = { finished_jobs = 1; };' | configure
    mount_tree
    describe 'executable = /bin/false' 'leave_in_queue = JobStatus == 4'
    jobfs submit job.sub
    assert_ends 1.0 failed
    for job in 2.0 3.0; do assert_ends "$(submit true)" completed; done
    eventually test ! -e "$Q/jobs/2.0"
    assert_prints '1.0 4' condor_q 1.0 -af:j JobStatus
    assert_prints '1.0 4' condor_q -af:j JobStatus
    assert_prints '' condor_history 1 -af:j JobStatus
    condor_q >batches
    assert_has batches ' 1 +_ +_ +1 1.0$'
    put "$Q/jobs/1.0/+LeaveJobInQueue" false
    assert_prints '' condor_q -af:j JobStatus
    eventually test ! -e "$Q/jobs/1.0"
}

test_condor_rm_lets_go_of_jobs_that_were_left_in_the_queue() {
    mount_tree
    describe 'executable = /bin/true' 'leave_in_queue = true' 'queue 3' 'hold = true'
    jobfs submit job.sub
    for job in 1.0 1.1 1.2; do assert_ends $job completed; done
    condor_rm 1.0 1.3
    assert_prints $'1.1 4\n1.2 4\n1.3 3' condor_q -af:j JobStatus
    condor_rm -forcex 1
    assert_prints '' condor_q -af:j JobStatus
}

test_periodic_vacate_evicts_within_the_jobs_own_grace_time() {
    echo 'policy = { grace_time = 600; };' | configure
    mount_tree
    describe 'shell = test -e ran || { trap "" TERM; touch ran; gate a; }' 'getenv = PATH' \
        'periodic_vacate = Go =?= true && NumVacates == 0' 'job_max_vacate_time = 0'
    jobfs submit job.sub
    eventually test -e ran
    put "$Q/jobs/1.0/+Go" true
    assert_ends 1.0 completed
    assert_has "$Q/jobs/1.0/VacateReason" PeriodicVacate
}

test_a_job_gets_htcondors_variables_unless_it_sets_them() {
    mount_tree
    describe 'shell = env; cat $_CONDOR_JOB_AD $_CONDOR_MACHINE_AD' 'output = out' 'request_cpus = 2' \
        'environment = MKL_NUM_THREADS=7' 'x509userproxy = proxy'
    jobfs submit job.sub
    assert_ends 1.0 completed
    for line in "HOME=$(getent passwd "$(id -u)" | cut -d: -f6)" BATCH_SYSTEM=HTCondor OMP_NUM_THREADS=2 \
        MKL_NUM_THREADS=7 "_CONDOR_JOB_IWD=$WORK" _CONDOR_SLOT=slot1_1 "X509_USER_PROXY=$WORK/proxy" \
        'ClusterId = 1' 'Cpus = 2'; do
        assert_has out "^$line\$"
    done
    id=$(submit env)
    assert_ends "$id" completed
    assert_lacks "$Q/jobs/$id/stdout" '^_CONDOR_JOB_IWD'
}

test_built_in_macros_agree_with_the_slots() {
    mount_tree
    describe 'executable = /bin/true' 'RequestCpus = 2' 'RequestMemory = 50' 'should_transfer_files = ALWAYS' \
        'arguments = $(request_cpus) $(request_memory) $(VM_VCPUS) $(OpSysAndVer) $(OpSysMajorVer) $(OpSysVer)'
    jobfs submit job.sub
    system=$(sed -nE 's/^OpSys(AndVer|MajorVer|Ver) = //p' "$Q/slots/slot1/ad" | xargs)
    assert_reads "$Q/jobs/1.0/Arguments" "2 50 2${system:+ $system}"
    assert_reads "$Q/jobs/1.0/ShouldTransferFiles" YES
}

test_a_command_that_cannot_be_carried_out_is_refused() {
    for line in 'skip_if_dataflow = true' 'want_job_networking = false' 'remote_initialdir = /' \
        'primary_unix_group = nogroup'; do
        describe 'executable = /bin/true' "$line"
        assert_fails jobfs submit --dry-run job.sub
        assert_has "$SCRATCH/output" "line 2: ${line%% *}: jobfs cannot"
    done
    describe 'executable = /bin/true' 'skip_if_dataflow = false' "remote_initialdir = $WORK"
    jobfs submit --dry-run job.sub
}
