# shellcheck shell=bash
# The installed units, and fstab, under a real systemd. `make check-systemd` runs these.
. tests/lib.sh

# They change the system, so they run only in the throwaway machine of tests/vm.
need_guest() {
    [ "$ROOT" = /run/checkout ] || skip "needs the virtual machine of make check-systemd"
    unset XDG_CONFIG_HOME XDG_STATE_HOME
    (flock 9 && { [ -e /run/guest-ready ] || prepare_guest; }) 9>/run/guest-lock
    chmod 755 "$SCRATCH"
    chmod 777 "$WORK"
}

prepare_guest() {
    local units=/run/systemd/system target
    mount --bind "$BUILD/installed/usr/local" /usr/local
    systemctl daemon-reload
    touch /run/guest-ready
    # The machine of make check-logout lacks none of what follows.
    [ ! -w /srv ] || return 0
    mount -t tmpfs -o mode=755 srv /srv
    mount -t tmpfs -o mode=755 lib /var/lib
    for target in sysinit basic; do
        printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"
    done
    printf '%s\n' '[Service]' Type=notify StandardOutput=null FileDescriptorStoreMax=100 \
        ExecStart=/lib/systemd/systemd-journald >"$units/journal.service"
    systemctl daemon-reload
    systemctl start journal.service
}

as_nobody() {
    setpriv --reuid nobody --regid nogroup --clear-groups env XDG_RUNTIME_DIR=/run/nobody "$@"
}

system_manager() { systemctl "$@"; }
user_manager() { as_nobody systemctl --user "$@"; }

# The tree may be closed to root, so nobody reads and writes it.
value() { as_nobody timeout "$DEADLINE" cat "$Q/$1"; }
run_job() { JOBFS=$Q as_nobody jobfs run -n "$1" -m "$2" "${@:3}"; }
ends() { [ "$(value "wait/$1")" = "$2" ] || fail "$1 is not $2: $(value "jobs/$1/why")"; }
field() { value "$1" | sed -n "s/^$2  *//p"; }
has_new_daemon() { [[ $(field status pid 2>/dev/null) =~ ^[0-9]+$ && $(field status pid) != "$1" ]]; }
has_scopes() { [ "$("$1" list-units --no-legend 'jobfs-*.scope' | wc -l)" = "$2" ]; }
has_logged() { journalctl -q -o cat -t jobfs | grep -q -- "$1"; }

assert_has_cgroups() {
    [ "$(field status enforce)" = 'cgroup v2' ] || fail "no cgroups: $(field status enforce_reason)"
}

start_bystander() {
    run_job "$1" 64 hog -g "$1" 10
    eventually test -e "$1.reached"
}

finish_bystander() {
    open_gate "$1"
    ends "$1" completed
    assert_eq "$(value "jobs/$1/NumJobStarts")" 1
}

# restarts_keep_jobs MANAGER
restarts_keep_jobs() {
    local daemon
    assert_has_cgroups
    start_bystander steady
    run_job greedy 64 sh -c 'touch greedy.started; gate greedy; hog 256 5'
    eventually test -e greedy.started

    daemon=$(field status pid)
    "$1" restart jobfs
    has_new_daemon "$daemon" || fail "the restart returned before its tree was there"
    assert_has_cgroups
    open_gate greedy
    ends greedy held
    assert_eq "$(value jobs/greedy/HoldReasonCode)" 34

    daemon=$(field status pid)
    kill -9 "$daemon"
    eventually has_new_daemon "$daemon"
    eventually "$1" is-active --quiet jobfs

    "$1" stop jobfs
    assert_lacks /proc/mounts " $Q "
    "$1" start jobfs
    finish_bystander steady
    eventually has_scopes "$1" 1
}

# an_oom_kill_stops_one_job MANAGER. A keeper acts before the kernel can, so it is paused.
an_oom_kill_stops_one_job() {
    local daemon cgroup keeper
    daemon=$(field status pid)
    start_bystander neighbour
    # shellcheck disable=SC2016 # the job's shell expands it
    run_job victim 32 sh -c 'echo $PPID >keeper; gate victim; hog 400 5'
    eventually test -s keeper
    keeper=$(cat keeper) cgroup=$(field jobs/victim/limits cgroup)
    kill -STOP "$keeper"
    echo max >"$cgroup/memory.high"
    open_gate victim
    eventually has "$cgroup/memory.events" '^oom_kill [1-9]'
    kill -CONT "$keeper"

    ends victim held
    finish_bystander neighbour
    assert_eq "$(field status pid)" "$daemon"
    cgroup=${cgroup%/*}
    "$1" show -p Delegate -p OOMPolicy -p ActiveState "${cgroup##*/}" | sort | xargs >scope
    # Before systemd 252.5 a scope has no policy, and is never stopped for an OOM kill.
    assert_has scope '^ActiveState=active Delegate=yes( OOMPolicy=continue)?$'
}

# As at a shutdown, every process gets SIGTERM.
stopping_the_slice_queues_jobs_again() {
    start_bystander again
    "$1" stop jobfs.service jobfs.slice
    has_scopes "$1" 0 || fail "a scope outlived its slice"
    "$1" start jobfs
    open_gate again
    ends again completed
    assert_eq "$(value jobs/again/NumJobStarts)" 2
}

# start_unit MANAGER FOLDER_OF_UNITS
start_unit() {
    put jobfs.conf 'machine = { cpus = 4; };'
    mkdir -p "$2/jobfs.service.d"
    printf '[Service]\nEnvironment="JOBFS_OPTIONS=-c %s --memory 1G"\n' "$WORK/jobfs.conf" \
        >"$2/jobfs.service.d/override.conf"
    "$1" daemon-reload
    at_exit "$1" stop jobfs
    at_exit journalctl -q --no-pager -n 25 -t jobfs -t systemd
    "$1" start jobfs
}

start_system_unit() {
    need_guest
    Q=/srv/jobfs
    start_unit system_manager /run/systemd/system
}

start_user_unit() {
    need_guest
    systemctl start user-manager.service
    Q=/run/nobody/q
    start_unit user_manager /run/nobody/.config/systemd/user
}

test_system_restarts() { start_system_unit; restarts_keep_jobs system_manager; }
test_system_oom_kill() { start_system_unit; an_oom_kill_stops_one_job system_manager; }
test_system_shutdown() { start_system_unit; stopping_the_slice_queues_jobs_again system_manager; }
test_user_restarts() { start_user_unit; restarts_keep_jobs user_manager; }
test_user_oom_kill() { start_user_unit; an_oom_kill_stops_one_job user_manager; }

test_configuration() {
    start_system_unit
    put jobfs.conf 'machine = { cpus = 3; };'
    systemctl reload jobfs
    assert_eq "$(field status cpus)" 3

    put jobfs.conf 'machine = { cpsu = 2; };'
    assert_fails systemctl reload jobfs
    assert_eq "$(field status cpus)" 3
    assert_fails systemctl restart jobfs
    eventually has_logged "^jobfs: $WORK/jobfs.conf:1: machine.cpsu"
}

# systemd turns a line of fstab into such a unit. Stopping it must not end the jobs.
test_a_mount_unit() {
    need_guest
    Q=/srv/listed
    cat >/run/systemd/system/srv-listed.mount <<END
[Mount]
What=jobfs
Where=$Q
Type=fuse.jobfs
Options=allow_other,nofail,state=$SCRATCH/listed,cpus=2
END
    systemctl daemon-reload
    systemctl start srv-listed.mount
    assert_has_cgroups
    start_bystander steady
    systemctl restart srv-listed.mount
    assert_has_cgroups
    finish_bystander steady
    systemctl stop srv-listed.mount
}
