# shellcheck shell=bash
# Jobs in containers, under the apptainer of $APPTAINER_PREFIX. The images are made here, of busybox.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/lib.sh

describe() { printf '%s\n' "$@" queue >job.sub; }

make_image() {
    [ -n "${APPTAINER_PREFIX:-}" ] || skip "APPTAINER_PREFIX is not set; scripts/install-apptainer prints one"
    type -P busybox >/dev/null || skip "needs a static busybox"
    mkdir -p image/{bin,dev,etc,proc,sys,tmp}
    PATH=$PATH:$APPTAINER_PREFIX/bin
    cp "$(type -P busybox)" image/bin
    for program in sh cat echo sleep sort yes head; do ln -s busybox image/bin/$program; done
    echo inside >image/marker
    apptainer -s exec --no-privs image /bin/echo 2>problem >/dev/null || skip "apptainer cannot run here: $(cat problem)"
}

script() { printf '#!/bin/sh\n%s\n' "$1" >job.sh && chmod +x job.sh; }

test_each_way_to_name_an_image_runs_the_job_in_it() {
    make_image
    apptainer -s build a.sif image
    script 'cat /marker - >"$1"; printf "%s\n" "$2" "$A" "$PATH"; exit 3'
    echo stdin >in
    mount_tree
    describe 'executable = job.sh' 'arguments = "r$(Process) $(DOLLAR)(id)"' 'input = in' 'output = o$(Process)' \
        'environment = A=`id`;PATH=/bin' 'container_image = image' queue \
        'universe = container' "container_image = file://$WORK/a.sif" 'should_transfer_files = YES' queue \
        'universe = vanilla' 'container_image =' '+SingularityImage = "a.sif"' 'requirements = HAS_SINGULARITY'
    jobfs submit job.sub 2>warnings
    assert_reads warnings ''
    for job in 0 1 2; do
        assert_ends 1.$job failed
        assert_reads "$Q/jobs/1.$job/ExitCode" 3
        assert_reads r$job $'inside\nstdin'
        assert_reads o$job $'$(id)\n`id`\n/bin'
    done
}

test_the_program_may_be_the_images_and_the_directory_have_any_name() {
    make_image
    mkdir -p 'a, b:c'
    mount_tree
    describe 'shell = echo $PWD >where; echo x >/empty/x' 'initialdir = a, b:c' "container_image = $WORK/image" \
        'container_target_dir = /srv' 'mount_under_scratch = /empty'
    jobfs submit job.sub
    assert_ends 1.0 completed
    assert_reads 'a, b:c/where' /srv
}

test_without_an_executable_the_images_own_runs() {
    make_image
    printf '%s\n' 'Bootstrap: localimage' 'From: image' '%runscript' 'echo "ran $1"' >recipe
    apptainer -s build a.sif recipe 2>problem || skip "apptainer cannot build from a recipe here: $(cat problem)"
    mount_tree
    describe 'container_image = a.sif' 'arguments = this' 'output = out'
    jobfs submit job.sub
    assert_ends 1.0 completed
    assert_reads out 'ran this'
}

test_memory_is_measured_and_enforced_and_a_stop_reaches_the_program() {
    make_image
    mount_tree
    describe 'shell = yes 0123456789012345678901234567890123456789 | head -c 150000000 | sort' 'output = /dev/null' \
        'container_image = image' 'request_memory = 80' 'on_memory_exceeded = hold' queue \
        'shell = trap "echo >stopped; exit" TERM; echo >started; sleep 600 & wait' 'request_memory = 200'
    jobfs submit job.sub
    assert_ends 1.0 held
    assert_reads "$Q/jobs/1.0/HoldReasonCode" 34
    assert_between "$(cat "$Q/jobs/1.0/MemoryUsage")" 80 2000
    eventually test -e started
    put "$Q/jobs/1.1/ctl" remove
    assert_ends 1.1 removed
    [ -e stopped ]
}

test_a_line_runs_in_the_images_bash_if_it_has_one() {
    make_image
    mount_tree
    id=$(submit '+ContainerImage=image cat /marker; echo "$1"')
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/stdout" inside
    printf '#!/bin/sh\necho "bash $*"\n' >image/bin/bash
    chmod +x image/bin/bash
    id=$(submit '+ContainerImage=image cat /marker')
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/stdout" 'bash --norc -c cat /marker'
}

test_a_missing_image_holds_the_job_until_it_is_there() {
    make_image
    mount_tree
    describe 'shell = cat /marker' 'container_image = later'
    jobfs submit job.sub
    assert_ends 1.0 held
    assert_has "$Q/jobs/1.0/why" "$WORK/later: No such file"
    mv image later
    put "$Q/jobs/1.0/ctl" release
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" inside
}

test_an_ordinary_users_job_runs_in_its_container() {
    need_root
    make_image
    chmod 755 "$SCRATCH"
    nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
    chown nobody "$WORK"
    "${nobody[@]}" apptainer -s exec image /bin/echo 2>problem >/dev/null ||
        skip "other users cannot run this apptainer: $(cat problem)"
    mount_tree --shared
    apptainer -s build a.sif image
    describe 'shell = cat /marker >made' 'container_image = a.sif'
    "${nobody[@]}" cp job.sub "$Q/submit"
    assert_ends 1.0 completed
    assert_eq "$(stat -c %U made) $(cat made)" 'nobody inside'
}

test_without_apptainer_the_advice_works() {
    ! type -P apptainer singularity | grep -q . || skip "apptainer is in PATH"
    mount_tree
    describe 'shell = cat /marker || echo outside' 'container_image = image' queue
    jobfs submit job.sub
    assert_has "$Q/jobs/1.0/why" 'no apptainer in its PATH'
    grep '^  echo ' "$Q/jobs/1.0/why" >advice
    bash -e advice
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" outside
    mkdir image
    id=$(submit '+ContainerImage=image true')
    assert_ends "$id" held
    assert_has "$Q/jobs/$id/HoldReason" 'cannot start its container with apptainer'
    [ -n "${APPTAINER_PREFIX:-}" ] || return 0
    put "$Q/jobs/$id/ctl" remove
    jobfs unmount "$Q"
    make_image
    mount_tree
    put "$Q/jobs/1.1/ctl" release
    assert_ends 1.1 completed
    assert_reads "$Q/jobs/1.1/stdout" inside
}
