# shellcheck shell=bash
# Every command that `why` offers is typed, by a job's owner, and has to get the job through.
# The tree's path is one that a shell would trip over.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

owner() { "${OWNER[@]}" "$@"; }

# mount_oddly CONFIGURATION: as root, the jobs' owner is an ordinary user of a shared tree
mount_oddly() {
    Q=$SCRATCH/$'it\'s "$(q)" \\n\t\xff!*' OWNER=(env)
    export JOBFS=$Q
    mkdir "$Q"
    configure <<<"machine = { cpus = 4; memory = \"2G\"; }; ${1:-}"
    if [ "$(id -u)" != 0 ]; then
        mount_tree
        return
    fi
    OWNER=(setpriv --reuid 61001 --regid 61001 --clear-groups env PATH="$SCRATCH/bin:/usr/bin:/bin")
    chmod 755 "$SCRATCH"
    chown 61001 "$WORK"
    install -D -t "$SCRATCH/bin" "$(command -v jobfs)" "$(command -v hog)"
    owner test -x "$SCRATCH/bin/jobfs" || skip "other users cannot reach $SCRATCH"
    mount_tree --shared
}

write() { owner /bin/echo "$2" | owner dd of="$Q/$1" status=none; }
job() { write run "Name=$*"; }

describe() { write submit "executable = /bin/true
$1
queue"; }

# Up to the first alternative.
commands_of() { sed -nE '/^Or, /q; s/^ +((echo|printf|cat|jobfs|JOBFS=).*)/\1/p' "$Q/jobs/$1/why"; }

# obey JOB [STATE]: once it is in that state, types all that its why offers; then it completes
obey() {
    [ "${2:-held}" = idle ] || assert_ends "$1" "${2:-held}"
    local commands
    commands=$(commands_of "$1")
    [ -n "$commands" ] || fail "no advice: $(cat "$Q/jobs/$1/why")"
    owner touch "$1.mended"
    owner sh -ec "$commands" >/dev/null || fail "$commands"$'\n'"$(owner cat "$Q/error")"
    assert_ends "$1" completed
}

test_every_kind_of_never() {
    mount_oddly 'slots = ( { count = 2; } );'
    job _a-b.c RequestMemory=9T RequestCpus=9 RequestGPUs=1 RequestDisk=900T true
    job unmet "Requirements='HasUnicorn =?= true && Name != \"it'\\''s \\\\ \$x\"'" true
    job misspelt "Requirements='OpSis == linux'" true
    job whole RequestMemory=9T RequiresWholeMachine=true true
    job behind After=whole true
    job further After=behind true
    assert_why further 'waits behind job whole'
    local name
    for name in further behind whole misspelt unmet _a-b.c; do obey $name idle; done
}

test_several_causes_at_once() {
    mount_oddly
    job never RequestMemory=9T true
    job three RequestMemory=9T Requirements=HasUnicorn After=never true
    assert_why three 'RequestMemory is' 'That is not all: no slot' 'That is not all: it comes After'
    obey three idle
    describe 'request_memory = 9T
requirements = HasUnicorn =?= true
periodic_hold = true
hold = true'
    obey 3.0
    describe 'universe = vm
vm_type = kvm'
    obey 4.0
    job bad false
    job orphan After=never true
    write ctl 'hold orphan'
    write jobs/orphan/After bad
    assert_ends bad failed
    obey orphan
}

test_only_an_administrator_is_offered_a_change_to_a_slot() {
    need_root
    mount_oddly
    put "$Q/slots/slot1/Start" 'TARGET.RequestMemory < 100'
    put "$Q/slots/slot1/ctl" drain
    job a RequestMemory=200 true
    assert_eq "$(commands_of a)" ""
    assert_why a 'slots/slot1/Start, the line: true' 'slots/slot1/ctl, the line: resume'
    OWNER=(env)
    put "$Q/slots/slot1/ctl" resume
    job b RequestMemory=9T Requirements=HasUnicorn true
    obey b idle
    put "$Q/slots/slot1/ctl" drain
    job c RequestMemory=9T true
    obey c idle
}

test_holds_by_policy() {
    mount_oddly 'policy = { system_periodic_hold = "Forbidden =?= 1"; };'
    job periodic "PeriodicHold='ClusterId > 0'" true
    job running "PeriodicHold='JobStatus == 2'" 'until [ -e running.mended ]; do sleep 0.1; done'
    job exit "OnExitHold='ExitCode == 0'" true
    job time AllowedExecuteDuration=1 AllowedJobDuration=1 'test -e time.mended || sleep 60'
    job costly "Requirements='size(split(\"$(printf 'a %.0s' {1..9000})\")) > 0'" true
    job system +Forbidden=1 true
    job removed "PeriodicRemove='ClusterId > 0'" true
    local name
    for name in periodic running exit costly time; do obey $name; done
    obey removed removed
    assert_eq "$(commands_of system)" ""
    assert_why system 'would stop it again at once'
}

test_holds_for_resources() {
    mount_oddly 'retention = { job_output = "1M"; };'
    job memory RequestMemory=20M 'hog 24 0.3'
    job errors 'head -c 2M /dev/zero >&2; test -e errors.mended || sleep 60'
    job gone RequestMemory=20M OnMemoryExceeded=remove 'hog 24 0.3'
    job disk RequestDisk=1M ShouldTransferFiles=YES \
        "head -c 1500K /dev/zero >big; test -e $WORK/disk.mended || sleep 60"
    obey memory
    obey gone removed
    obey errors
    obey disk
}

test_holds_for_other_jobs_and_by_hand() {
    mount_oddly
    job root 'test -e last.mended'
    job middle After=root true
    job last After=middle true
    assert_ends middle held
    obey last
    assert_ends middle completed
    job broken false
    job anyway After=broken true
    assert_ends anyway held
    sed -n '/^Or, /{n;p}' "$Q/jobs/anyway/why" | owner sh -e
    assert_ends anyway completed
    job missing In=missing.mended true
    obey missing
    job paused 'until [ -e paused.mended ]; do sleep 0.1; done'
    write ctl 'suspend paused'
    obey paused suspended
    job failed 'test -e failed.mended'
    assert_ends failed failed
    # It exits with 1 if there are differences.
    commands_of failed | grep 'jobfs diff' | owner env JOBFS=/nowhere sh >/dev/null || [ $? = 1 ]
    owner mkdir "$Q/jobs/empty"
    write ctl 'remove empty'
    assert_eq "$(commands_of empty)" ""
}

test_a_dag() {
    mount_oddly
    printf 'JOB a {\nexecutable = /bin/true\nrequest_memory = 9T\nrequirements = HasUnicorn\n}\n' >never.dag
    printf 'JOB a {\nexecutable = /bin/true\nrequest_cpus = 9\nhold = true\n}\n' >held.dag
    write dag "$WORK/never.dag"
    eventually has "$Q/jobs/1.0/why" 'will never start'
    obey 1.0 idle
    write dag "$WORK/held.dag"
    obey 3.0
}
