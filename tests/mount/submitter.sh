# shellcheck shell=bash disable=SC2016 # another shell expands them
# What a job takes from its submitter is true, or the submitter is told.
. tests/lib.sh

test_a_deleted_directory_is_refused_unless_the_job_names_another() {
    mount_tree
    mkdir gone
    cd gone || return
    rmdir "$WORK/gone"
    assert_refused ENOENT "$Q/run" pwd
    assert_has "$Q/error" "$WORK/gone, .* has been deleted"
    assert_fails jobfs run pwd
    assert_has "$SCRATCH/output" 'has been deleted'
    assert_fails jobfs submit <(printf 'executable = /bin/pwd\nqueue\n')
    assert_has "$SCRATCH/output" 'deleted'
    submit "Name=job Iwd=$WORK pwd"
    assert_ends job completed
    assert_reads "$Q/jobs/job/stdout" "$WORK"
}

test_a_directory_in_the_tree_is_replaced_with_a_warning() {
    mount_tree
    (cd "$Q" && echo 'Name=job true' >run)
    assert_has "$Q/jobs/job/why" 'Warning: .* is in the tree'
}

test_each_write_to_run_has_its_writers_directory() {
    mount_tree
    mkdir a b
    for folder in a b; do
        (cd $folder && FOLDER=$folder env echo "Name=$folder echo \$FOLDER \$PWD")
    done >"$Q/run"
    assert_ends b completed
    assert_reads "$Q/jobs/b/stdout" "b $WORK/b"
}

test_variables_of_the_writers_process_are_not_handed_on() {
    mount_tree
    mkdir here
    OLDPWD=/ SHLVL=6 NOTIFY_SOCKET=/none bash -c 'cd here; echo Name=job env >"$JOBFS/run"; :'
    assert_ends job completed
    assert_eq "$(grep -E '^(_|PWD|OLDPWD|SHLVL|NOTIFY_SOCKET)=' "$Q/jobs/job/stdout" | sort | xargs)" \
        "PWD=$WORK/here SHLVL=7"

    jobfs run -n outer -a RequestDisk=1M jobfs run -n inner env
    assert_ends outer completed
    assert_ends inner completed
    assert_lacks "$Q/jobs/inner/stdout" '^(TMPDIR|_CONDOR_SCRATCH_DIR)='
}

test_gpus_are_those_that_the_daemon_may_use() {
    configure <<<'machine = { gpus = 2; };'
    CUDA_VISIBLE_DEVICES=4 assert_fails mount_tree
    assert_has "$SCRATCH/output" 'CUDA_VISIBLE_DEVICES=4 allows 1'
    CUDA_VISIBLE_DEVICES=4,GPU-5a,6 mount_tree
    echo reload >"$Q/ctl"
    submit 'Name=job RequestGPUs=2 printenv CUDA_VISIBLE_DEVICES'
    assert_ends job completed
    assert_reads "$Q/jobs/job/stdout" 4,GPU-5a
}

test_a_script_written_to_run_gets_a_warning() {
    mount_tree
    printf '%s\n' '#!/bin/bash' 'Name=a true' '#SBATCH -c 4' 'Name=b true' >"$Q/run"
    assert_has "$Q/error" 'warning: a script was written'
    assert_has "$Q/jobs/a/why" 'each of its lines became a job'
    assert_has "$Q/jobs/b/SubmitWarnings" 'became a job.*#SBATCH lines are not read'
    printf '%s\n' '# a list' 'Name=c true' >"$Q/run"
    assert_lacks "$Q/jobs/c/why" Warning
}

test_the_cure_for_a_missed_export_works() {
    mount_tree
    export LATE=yes
    echo 'Name=job printenv LATE' >"$Q/run"
    echo 'Name=own echo no >&2; exit 3' >"$Q/run"
    assert_ends job failed
    assert_ends own failed
    assert_lacks "$Q/jobs/own/why" export
    eval "$(grep -E '^ *(env -0|echo rerun)' "$Q/jobs/job/why")"
    assert_ends job completed
}

# assert_hands_over SHELL OPTION...
assert_hands_over() {
    command -v "$1" >/dev/null || skip "needs $1"
    mount_tree
    "$@" <<'END'
eval "$(jobfs shell-init)"
for n in 1 2; do export LATE=$n; echo "Name=echo$n printenv LATE" >"$JOBFS/run"; done
LATE=3; printf 'Name=printf printenv %s\n' LATE >"$JOBFS/run"
echo 'RequestMemroy=1 true' >"$JOBFS/run" || echo -n refused >plain
printf -v kept %s value >empty && echo " $kept" >>plain
END
    cat "$Q/wait/all"
    assert_eq "$(cat "$Q"/jobs/{echo1,echo2,printf}/stdout plain | xargs)" '1 2 3 refused value'
}

test_bash_hands_over_its_present_environment() { assert_hands_over bash --norc -i; }
test_zsh_hands_over_its_present_environment() { assert_hands_over zsh -f -i; }
