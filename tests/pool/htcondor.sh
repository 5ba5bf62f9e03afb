# shellcheck shell=bash
# What only HTCondor does.
# shellcheck disable=SC2016 # macros, and scripts that a job runs
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

# in_engine JOB ATTRIBUTE...: their values in HTCondor's own queue
in_engine() { condor_q "$(engine_id "$1")" -af "${@:2}"; }

cluster_of() { in_engine "$1" ClusterId; }

test_settings_pass_through() {
    mount_pool 'attributes = { ProjectName = "shared"; };'
    cat >"$Q/submit" <<'END'
executable = /bin/true
requirements = regexp("^no\\.such", TARGET.Machine) && MY.Wanted
rank = TARGET.Memory
request_cpus = 2
request_memory = 300
request_disk = 5M
request_gpus = 1
require_gpus = Capability >= 7.5
accounting_group = physics
container_image = docker://debian:12
+Wanted = true
queue
END
    assert_eq "$(in_engine 1.0 RequestCpus RequestMemory RequestDisk RequestGPUs)" "2 300 5120 1"
    assert_eq "$(in_engine 1.0 AcctGroup Wanted ProjectName JobfsJob)" "physics true shared 1.0"
    assert_eq "$(in_engine 1.0 ContainerImage WantContainer)" "docker://debian:12 true"
    condor_q "$(engine_id 1.0)" -long >ad
    assert_has ad '^Requirements = .*regexp.*MY.Wanted'
    assert_has ad '^RequireGPUs = Capability >= 7.5'
    assert_has ad '^Rank = TARGET.Memory'
}

test_attributes_stay_text() {
    mount_pool
    local text
    mkdir "$Q/jobs/odd"
    put "$Q/jobs/odd/command" true
    put "$Q/jobs/odd/Requirements" false
    cat >"$Q/jobs/odd/ad" <<'END'
Macros = "$(Process) $$(Memory) $ENV(HOME) $(DOLLAR)"
Quotes = "a\"b\\\"c\\"
Lines = "one\nqueue 5\n+Evil = 1"
Plain = "say \"hi\" # now"
END
    put "$Q/jobs/odd/ctl" submit
    text=('$(Process) $$(Memory) $ENV(HOME) $(DOLLAR)' $'a"b\\"c\\' $'one\nqueue 5\n+Evil = 1')
    assert_eq "$(in_engine odd Macros Quotes Lines)" "${text[*]}"
    assert_eq "$(in_engine odd Plain Evil TotalSubmitProcs)" 'say "hi" # now undefined 1'
}

test_any_path_and_argument_works() {
    mount_pool
    local name word=$'$$(Memory) "a\'\\\nqueue\n\\'
    for name in '$(Process) $ENV(HOME) "q\x' '$$(Memory)' $'two\nlines' "ends\\" 'blank '; do
        mkdir "$name"
        (cd "$name" && ODD=$word jobfs run sh -c 'printf %s "$1$ODD" | tee seen' sh "$word")
    done >ids
    assert_eq "$(uniq "$Q/wait/all")" completed
    for name in */; do assert_reads "$name/seen" "$word$word"; done
    while read -r name; do assert_reads "$Q/jobs/$name/stdout" "$word$word"; done <ids
}

test_jobs_that_differ_share_a_cluster() {
    mount_pool
    echo text >in.txt
    printf '%s\n' "$PARKED RequestMemory=100 +Tag=a true" "$PARKED RequestMemory=200 +Tag=b true" \
        "$PARKED RequestMemory=300 In=in.txt true" >lines
    cat lines >"$Q/run"
    assert_eq "$(in_engine 1.0 RequestMemory Tag In)" "100 a /dev/null"
    assert_eq "$(in_engine 2.0 RequestMemory Tag In)" "200 b /dev/null"
    assert_eq "$(in_engine 3.0 RequestMemory Tag In)" "300 undefined $WORK/in.txt"
    assert_eq "$(cluster_of 1.0)" "$(cluster_of 2.0)"
}

test_a_refusal_holds_only_that_job() {
    mount_pool
    printf '%s\n' 'executable = /bin/true' 'concurrency_limits = $(limit)' \
        'queue limit in (fine, no-such-name, good)' >"$Q/submit"
    assert_reads "$Q/wait/1" $'completed\nheld\ncompleted'
    assert_has "$Q/jobs/1.1/why" 'HTCondor refused it: .*no-such-name'
}

test_a_match_is_not_yet_a_start() {
    count_calls condor_q "$(command -v condor_q) \"\$@\" | sed 's/^JobStatus = 1/JobStatus = 2/'; exit"
    mount_pool
    # More than HTCondor's default limit, so it truly stays idle.
    printf '%s\n' 'executable = /bin/true' 'concurrency_limits = scarce:9999999' queue >"$Q/submit"
    eventually has "$Q/jobs/1.0/why" 'has yet to start there'
    assert_reads "$Q/jobs/1.0/NumJobStarts" 0
}

test_a_job_that_cannot_start_is_held() {
    mount_pool
    printf '%s\n' 'Name=input In=missing.txt true' 'Name=output Out=missing/out.txt true' >"$Q/run"
    printf '%s\n' 'executable = missing' 'transfer_executable = false' queue >"$Q/submit"
    assert_reads "$Q/wait/all" $'held\nheld\nheld'
    assert_has "$Q/jobs/input/why" 'missing.txt'
    assert_has "$Q/jobs/output/why" 'missing/out.txt'
    assert_reads "$Q/jobs/3.0/HoldReasonCode" 6

    touch missing.txt
    put "$Q/jobs/input/ctl" release
    assert_ends input completed
    submit 'Name=own exit 127' >/dev/null
    assert_ends own failed
}

# The job's FileSystemDomain makes HTCondor take the machine for a stranger.
test_without_a_shared_filesystem() {
    mount_pool 'attributes = { FileSystemDomain = "elsewhere"; };'
    printf '%s\n' '#!/bin/sh' 'pwd >where; cat; echo "$0" >&2' >work.sh
    chmod +x work.sh
    echo input >in.txt
    printf '%s\n' 'executable = work.sh' 'input = in.txt' queue >"$Q/submit"
    assert_ends 1.0 completed
    assert_has where /execute/
    assert_reads "$Q/jobs/1.0/stdout" input
    assert_reads "$Q/jobs/1.0/stderr" ./work.sh
    assert_eq "$(echo *)" "in.txt where work.sh"
}

test_why_it_waits() {
    mount_pool
    submit "Name=limited $PARKED true" >/dev/null
    eventually has "$Q/jobs/limited/why" 'no machine that suits it is free|Requirements'
    assert_reads "$Q/slots/slot1@submit/TotalMemory" "$(condor_config_val MEMORY)"
    assert_reads "$Q/slots/slot1@submit/Arch" "$(condor_status -af Arch | uniq)"
}

has_status() { [ "$(in_engine "$1" JobStatus)" = "$2" ]; }
has_usage() { [[ $(cat "$Q/jobs/$1/MemoryUsage") =~ ^[0-9]{3}$ ]]; }

test_usage_and_suspension() {
    mount_pool
    submit 'Name=big RequestMemory=300 hog -g big 150' >/dev/null
    eventually has_usage big
    put "$Q/jobs/big/ctl" suspend
    eventually has_status big 7
    put "$Q/jobs/big/ctl" continue
    eventually has_status big 2
    open_gate big
    assert_ends big completed
    assert_between "$(cat "$Q/jobs/big/MemoryUsage")" 100 170
}

test_held_or_evicted_while_it_runs() {
    mount_pool
    local id
    submit 'Name=runs echo x >>starts; gate runs' >/dev/null
    eventually reads starts x
    id=$(engine_id runs)
    condor_hold -reason 'for maintenance' "$id"
    assert_ends runs held
    assert_has "$Q/jobs/runs/why" 'for maintenance'
    put "$Q/jobs/runs/ctl" release
    eventually reads starts $'x\nx'
    await runs running
    condor_vacate_job -fast "$(engine_id runs)"
    eventually reads starts $'x\nx\nx'
    open_gate runs
    assert_ends runs completed
}

test_a_memory_hold_leaves_its_queue() {
    mount_pool
    local id
    submit 'Name=big RequestMemory=50 hog -g big 200' >/dev/null
    id=$(engine_id big)
    assert_ends big held
    eventually engine_lacks "$id"
    assert_reads "$Q/jobs/big/HoldReasonCode" 34
}

test_the_local_universe() {
    mount_pool
    printf '%s\n' 'universe = local' 'executable = /bin/pwd' queue >"$Q/submit"
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" "$WORK"
}

test_proxies_and_tokens_go_with_the_job() {
    mount_pool
    openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -days 2 2>/dev/null ||
        skip 'no openssl'
    (umask 077 && cat cert key >proxy && echo secret >token)
    cat >show <<'END'
#!/bin/sh
cat "$BEARER_TOKEN_FILE"
grep -c 'BEGIN CERT' "$X509_USER_PROXY"
dirname "$X509_USER_PROXY" "$BEARER_TOKEN_FILE" | grep -cxF "$_CONDOR_SCRATCH_DIR"
END
    chmod +x show
    printf '%s\n' 'executable = show' 'x509userproxy = proxy' 'scitokens_file = token' \
        'should_transfer_files = YES' 'environment = "PATH=/usr/bin:/bin"' queue >"$Q/submit"
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" $'secret\n1\n2'
}
