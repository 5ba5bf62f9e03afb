# shellcheck shell=bash
# Logging out of a real sshd, under a real logind. `make check-logout` runs these.
# shellcheck disable=SC2016 # the user's shell expands them
. tests/lib.sh

# new_user NAME KILL_USER_PROCESSES
new_user() {
    [[ $ROOT = /run/checkout && -w /etc ]] || skip "needs the virtual machine of make check-logout"
    [ -e /usr/local/bin/jobfs ] || cp -a "$BUILD/installed/usr/local" /usr
    printf '[Login]\nUserStopDelaySec=1\nKillUserProcesses=%s\n' "$2" >/etc/systemd/logind.conf
    systemctl restart systemd-logind
    NAME=$1
    useradd -m -p '*' -s /bin/bash "$NAME"
    ssh-keygen -q -t ed25519 -N '' -f key
    install -D -m 644 key.pub "/home/$NAME/.ssh/authorized_keys"
    at_exit loginctl terminate-user "$NAME"
}

# Logs in, runs a script, and logs out.
visit() {
    timeout "$DEADLINE" ssh -i key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
        -o LogLevel=error "$NAME@127.0.0.1" "set -e; $1"
}

has_manager() { systemctl is-active --quiet "user@$(id -u "$NAME")"; }
has_no_manager() { ! has_manager; }
has_no_login() { ! pgrep -u "$NAME" -x sshd >/dev/null; }

# start_the_night [OPTION]: what the mount says is left in `said`
start_the_night() {
    visit "jobfs mount q ${1:-}"'
        echo "Name=night RequestMemory=64 touch started; until [ -e dawn ]; do sleep 1; done" >q/run
        until [ -e started ]; do sleep 0.2; done
        cat q/status' >status 2>said
}

# Nothing tells that logind has chosen to do nothing, so this waits out several of its delays.
assert_the_night_passes() {
    eventually has_no_login
    sleep 8
    assert_eq "$(visit 'touch dawn; cat q/wait/night q/jobs/night/NumJobStarts; grep ^pid q/status')" \
        $'completed\n1\n'"$(grep ^pid status)"
}

test_the_daemon_and_its_cgroups_outlive_a_logout() {
    new_user stays no
    start_the_night
    assert_reads said ""
    assert_has status '^enforce cgroup v2'
    assert_lacks status logout_problem
    assert_the_night_passes
    assert_eq "$(loginctl show-user --value -p Linger "$NAME")" no

    # So does a job without a daemon. Once that has ended, nothing keeps the user logged in.
    visit 'rm started dawn; echo rerun >q/jobs/night/ctl; until [ -e started ]; do sleep 0.2; done
        jobfs unmount q'
    sleep 8
    pgrep -u "$NAME" -f 'touch started' >/dev/null || fail "the job ended with the logout"
    touch "/home/$NAME/dawn"
    eventually has_no_manager
}

test_without_a_cgroup_it_stays_in_the_session() {
    new_user polls no
    echo 'memory = { enforce = "poll"; };' >"/home/$NAME/conf"
    start_the_night '-c conf'
    assert_reads said ""
    assert_the_night_passes
}

test_where_sessions_are_killed_it_warns() {
    new_user killed yes
    start_the_night
    assert_has said '^jobfs: warning: .*logout will end .*loginctl enable-linger'
    assert_has status '^logout_problem .*loginctl enable-linger'
    eventually is_gone "$(sed -n 's/^pid //p' status)"
    eventually has_no_manager
}

test_lingering_ends_the_warning() {
    new_user lingers yes
    echo 'memory = { enforce = "poll"; };' >"/home/$NAME/conf"
    visit 'until [ -e leave ]; do sleep 0.2; done' &
    start_the_night '-c conf'
    assert_has said 'loginctl enable-linger'
    loginctl enable-linger "$NAME"
    visit 'cat q/status; touch leave' >status
    wait
    assert_lacks status logout_problem
    assert_the_night_passes
}

test_the_users_unit_warns_without_lingering() {
    new_user unit no
    visit 'systemctl --user start jobfs; cat q/status' >status
    assert_has status '^enforce cgroup v2'
    assert_has status '^logout_problem .*loginctl enable-linger'
}
