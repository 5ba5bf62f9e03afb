# shellcheck shell=bash
# One daemon for many users.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

test_a_job_runs_as_its_owner() {
    mount_shared
    as 61001 'echo "Name=a id -u; id -g; id -G; grep CapEff /proc/self/status; touch made" > $Q/run'
    assert_ends a completed
    assert_eq "$(as 61001 'cat $Q/jobs/a/stdout')" $'61001\n61001\n61001 61000\nCapEff:\t0000000000000000'
    assert_eq "$(stat -c %u:%g 61001/made)" 61001:61001
    assert_reads "$Q/jobs/a/Owner" 61001
}

test_others_can_neither_change_a_job_nor_read_its_secrets() {
    mount_shared
    as 61001 'echo "Name=a echo \$SECRET" > $Q/run'
    assert_ends a completed
    assert_eq "$(as 61002 'cat $Q/jobs/a/state')" completed
    for attempt in 'echo rerun > $Q/jobs/a/ctl' 'echo rerun a > $Q/ctl' 'echo 1G > $Q/jobs/a/RequestMemory' \
        'echo x > $Q/jobs/a/+Tag' 'echo true > $Q/jobs/a/command' 'rmdir $Q/jobs/a' \
        'cat $Q/jobs/a/env' 'cat $Q/jobs/a/stdout' 'cat $STATE/output/1.0.out' 'cat $STATE/store.db' \
        'echo drain > $Q/slots/slot1/ctl' 'echo false > $Q/slots/slot1/Start' 'echo reload > $Q/ctl'; do
        denied 61002 "$attempt"
    done
    as 61002 'echo "rerun where true" > $Q/ctl; echo "set JobPrio=1 @61001" > $Q/ctl'
    assert_reads "$Q/jobs/a/NumJobStarts" 1
    assert_eq "$(as 61002 'grep -rs "of 61001" $Q || true')" ""
    assert_reads "$Q/jobs/a/Owner" 61001
}

test_nobody_sets_the_owner_or_a_measured_value() {
    mount_shared
    as 61001 'mkdir $Q/jobs/a'
    for attempt in 'echo root > $Q/jobs/a/Owner' 'echo root > $Q/jobs/a/+owner' \
        'echo "Owner = \"root\"" > $Q/jobs/a/ad' 'echo "set MemoryUsage=1 a" > $Q/ctl' \
        'echo "Owner=root true" > $Q/run' 'echo "+ExitCode=0 true" > $Q/run'; do
        denied 61001 "$attempt"
    done
    assert_fails as 61001 'printf "executable=/bin/true\n+Owner=\"root\"\nqueue\n" > s; cat s > $Q/submit'
    assert_fails as 61001 'echo ".Slot = \"slot1\"" > $Q/jobs/a/ad'
    assert_refused EACCES "$Q/jobs/a/Owner" root
    assert_eq "$(ls "$Q/jobs")" a
}

test_paths_are_opened_with_the_owners_rights() {
    mount_shared
    install -d -m 700 private
    echo kept >private/file
    chmod 755 private/file
    for words in Out=../private/file Err=../private/new In=../private/file Iwd=../private; do
        as 61001 "echo 'Name=a $words cat' > \$Q/run"
        assert_ends a held
        assert_has "$Q/jobs/a/HoldReason" 'Permission denied'
        echo remove >"$Q/jobs/a/ctl"
    done
    as 61001 'printf "executable=/bin/true\nlog=../private/log\n+Name=\"b\"\nqueue\n" > s; cat s > $Q/submit'
    timeout "$DEADLINE" cat "$Q/wait/b"
    assert_has "$Q/jobs/b/why" 'Permission denied'
    assert_eq "$(ls private) $(cat private/file)" "file kept"
}

test_a_job_cannot_forge_its_result_or_leave_its_cgroup() {
    mount_shared
    need_cgroups
    as 61001 'cat > try <<"END"
        cat /proc/self/cgroup > before
        own=$(sed -n "s|^[0-9]*:memory:|/sys/fs/cgroup/memory|p" /proc/self/cgroup)
        own=${own:-/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)}
        for file in "$own"/../cgroup.procs "$own"/memory.limit_in_bytes "$own"/memory.max \
            "$STATE/runs/boot" "$STATE/runs/new" "$STATE/store.db"; do
            if test -w "$file"; then echo "$file"; fi
        done
        if test -w "$STATE/runs" || test -x "$STATE/keepers"; then echo folders; fi
        if kill -0 $PPID; then echo keeper; fi
        exit 5
END
        echo "Name=a . ./try" > $Q/run'
    assert_ends a failed
    assert_reads "$Q/jobs/a/ExitCode" 5
    assert_has 61001/before jobfs
    assert_reads "$Q/jobs/a/stdout" ""
}

test_one_users_limits_do_not_touch_another() {
    configure <<<'limits = { jobs_per_user = 3; drafts_per_user = 2; }; policy = { start = false; };'
    mount_shared
    as 61001 'mkdir $Q/jobs/a $Q/jobs/b'
    assert_fails as 61001 'cat $Q/clone'
    assert_has "$SCRATCH/output" 'quota'
    as 61001 'echo true > $Q/run'
    assert_fails as 61001 'echo true > $Q/run'
    assert_has <(as 61001 'cat $Q/error') 'you have 3 jobs'
    as 61002 'echo true > $Q/run; test -z "$(cat $Q/error)"'
    as 61001 'rmdir $Q/jobs/a; echo true > $Q/run'
}

test_rerun_counts_against_the_limit() {
    configure <<<'limits = { jobs_per_user = 1; }; policy = { start = false; };'
    mount_shared
    as 61001 'for _ in 1 2; do echo true > $Q/run; echo remove all > $Q/ctl; done; echo rerun all > $Q/ctl'
    assert_eq "$(status_of idle)" 1
}

test_one_user_cannot_push_out_anothers_results() {
    configure <<<'retention = { finished_jobs = 5; };'
    mount_shared
    as 61001 'echo "Name=precious echo result" > $Q/run'
    assert_ends precious completed
    as 61002 'printf "executable=/bin/true\nhold=true\nqueue 1200\n" > s; cat s > $Q/submit
        echo remove all > $Q/ctl'
    eventually has "$Q/status" '^removed 4$'
    assert_reads "$Q/jobs/precious/stdout" result
    assert_eq "$(jq -r '.[].JobId' "$Q/history.json" | sort -u | wc -l) $(wc -l <"$Q/history")" "1201 1202"
}

test_paths_into_the_tree_work_or_are_refused_clearly() {
    mount_tree
    ln -s "$Q" link
    mkdir "$Q/jobs/other"

    assert_ends "$(submit "Name=inside Iwd=$Q/jobs/other cat state")" completed
    assert_reads "$Q/jobs/inside/stdout" draft
    assert_ends "$(submit 'Out=link/jobs/other/+Result echo 42')" completed
    assert_reads "$Q/jobs/other/+Result" 42
    assert_ends "$(submit 'Name=lost Out=link/nosuch/file true')" held
    assert_has "$Q/jobs/lost/why" 'link/nosuch/file'
    printf 'executable = link/help\nlog = link/jobs/other/state\n+Name = "odd"\nqueue\n' >odd.sub
    cat odd.sub >"$Q/submit"
    assert_ends odd held
    assert_has "$Q/jobs/odd/why" 'link/help'

    # Its input blocks for as long as the test likes.
    stuck=$(submit 'In=link/wait/events cat')
    await "$stuck" running
    timeout 10 ls -l "$Q/jobs/$stuck" >/dev/null
    echo remove >"$Q/jobs/$stuck/ctl"
    assert_ends "$stuck" removed
}

test_only_its_owner_reads_a_jobs_control_characters_raw() {
    mount_shared
    as 61001 'mkdir $Q/jobs/a; cd $Q/jobs/a; printf "x\033[2J\n" | tee +Tag >command'
    assert_eq "$(as 61001 'cat $Q/jobs/a/+Tag $Q/jobs/a/command')" $'x\e[2J\nx\e[2J'
    for file in +Tag command; do
        assert_reads "$Q/jobs/a/$file" 'x\x1b[2J'
        put "$Q/jobs/a/$file" 'x\x1b[2J'
        assert_eq "$(as 61001 "cat \$Q/jobs/a/$file")" $'x\e[2J'
    done
    assert_eq "$(grep -rlas $'\e' "$Q" || true)" ""
}
