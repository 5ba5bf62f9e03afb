# shellcheck shell=bash
# jobfs mount and unmount, and the rights of a shared tree.
. tests/lib.sh

is_mounted() { grep -qF " $1 fuse.jobfs " /proc/mounts; }
is_unmounted() { ! is_mounted "$1"; }

# as UID COMMAND...
as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

test_no_configuration_is_needed() {
    cp "$BUILD/jobfs" alone
    ./alone mount new/tree
    at_exit jobfs unmount "$WORK/new/tree"
    is_mounted "$WORK/new/tree"
    echo 'echo hello' >new/tree/run
    assert_reads new/tree/wait/all completed
    assert_reads new/tree/last/stdout hello
    state=$(Q=new/tree status_of state_directory)
    [[ $state == "$XDG_STATE_HOME"/jobfs/* ]]
    assert_eq "$(stat -c %a "$state" "$state"/{store.db,daemon.log} | xargs)" "700 600 600"
}

test_the_daemon_keeps_nothing_of_its_caller() {
    (ulimit -Sn 256 && mount_tree 2>&1 7>held | cat)
    daemon=$(status_of pid)
    assert_eq "$(find "/proc/$daemon/fd" "/proc/$daemon/cwd" -lname "$WORK*")" ""
    assert_has "/proc/$daemon/limits" "^Max open files +$(ulimit -Hn) "
}

test_every_way_of_ending_is_clean() {
    for way in unmount signal fusermount; do
        jobfs mount "$Q" --state "$STATE" -f 2>log &
        daemon=$!
        eventually is_mounted "$Q"
        assert_eq "$(status_of pid)" "$daemon"
        case $way in
        unmount)
            jobfs unmount "$Q"
            is_gone "$daemon"
            ;;
        signal) kill "$daemon" ;;
        fusermount) fusermount3 -u "$Q" ;;
        esac
        wait "$daemon"
        is_unmounted "$Q"
        assert_has log serves
    done
    for file in run submit dag ctl; do assert_fails put "$Q/$file" date; done
    assert_fails jobfs unmount "$Q"
}

test_fusermount_works_while_watchers_are_told() {
    jobfs mount "$Q" --state "$STATE" -f 2>log &
    daemon=$!
    eventually is_mounted "$Q"
    echo drain >"$Q/slots/slot1/ctl"
    yes true | head -n 5000 >lines
    ls "$Q/jobs" "$Q/by-state/idle" >/dev/null
    dd if=lines of="$Q/run" bs=1M status=none
    assert_between "$(status_of pending_notices)" 1 10001
    fusermount3 -u "$Q"
    wait "$daemon"
    is_unmounted "$Q"
}

test_a_busy_tree_unmounts_and_jobs_carry_on() {
    mount_tree
    submit 'gate a' >/dev/null
    eventually test -e a.reached
    cat "$Q/wait/1.0" 2>complaint &
    exec 3>"$Q/run"
    printf 'echo half' >&3
    eventually has "$Q/status" '^open_files 3$'
    cd "$Q/jobs"
    jobfs unmount "$Q"
    cd "$WORK"
    assert_fails wait $!
    assert_has complaint 'not connected'
    open_gate a
    mount_tree
    assert_reads "$Q/wait/all" completed
    assert_reads "$Q/jobs/1.0/NumJobStarts" 1
}

test_a_dead_mount_is_cleared() {
    mount_tree
    mkdir "$Q/jobs/kept"
    cd "$Q/jobs/kept"
    yes 'RequestMemory=1T true' | head -n 2000 >"$Q/run"
    daemon=$(status_of pid) notifier=$(status_of notifier_pid)
    kill -KILL "$daemon"
    mount_tree
    assert_reads "$Q/jobs/kept/state" draft
    eventually is_gone "$daemon"
    eventually is_gone "$notifier"
    kill -KILL "$(status_of pid)"
    jobfs unmount "$Q/"
    is_unmounted "$Q"
}

test_a_second_daemon_is_refused() {
    mount_tree
    assert_fails jobfs mount "$Q" --state "$WORK/other"
    assert_has "$SCRATCH/output" 'already mounted'
    assert_fails jobfs mount second --state "$STATE"
    assert_has "$SCRATCH/output" 'already in use'
    is_unmounted "$WORK/second"
    assert_ends "$(submit true)" completed
}

test_a_tree_inside_a_tree_is_refused() {
    mount_tree
    for inside in jobs jobs/new; do
        assert_fails jobfs mount "$Q/$inside"
        assert_has "$SCRATCH/output" "inside the tree at $Q$"
    done
    assert_eq "$(ls "$Q/jobs")" ""
}

test_hiding_files_gives_a_warning() {
    mount_tree
    jobfs unmount "$Q"
    assert_eq "$(mount_tree 2>&1)" ""
    jobfs unmount "$Q"
    touch "$Q/mine"
    mount_tree 2>said
    assert_has said 'not empty'
}

test_bad_starts_say_why() {
    ln -s "$Q" link
    assert_fails jobfs mount "$Q" --state link/state
    assert_has "$SCRATCH/output" 'state directory .* inside the mount'
    assert_fails jobfs mount "$Q" -c "$Q/jobfs.conf"
    assert_has "$SCRATCH/output" 'configuration .* inside the mount'
    assert_fails jobfs mount "$Q" -c missing.conf
    assert_has "$SCRATCH/output" 'missing.conf: No such file'
    assert_fails jobfs mount "$Q" --memory 4X
    assert_fails jobfs mount "$Q" --cpus 0
    mkdir damaged
    seq 1000 >damaged/store.db
    assert_fails jobfs mount "$Q" --state damaged
    assert_has "$SCRATCH/output" 'store'
    is_unmounted "$Q"
}

test_reload_keeps_the_command_line() {
    configure <<<'machine = { cpus = 2; memory = "1G"; };'
    mount_tree --cpus 3
    configure <<<'machine = { cpus = 5; memory = "3G"; };'
    echo reload >"$Q/ctl"
    assert_eq "$(cat "$Q"/slots/slot1/{Cpus,Memory} | xargs)" "3 3072"
    configure <<<'machine = { memroy = "1G"; };'
    assert_refused EINVAL "$Q/ctl" reload
    assert_has "$Q/error" 'jobfs.conf:1'
    assert_reads "$Q/slots/slot1/Memory" 3072
}

# In a mount namespace of its own, where /dev/fuse is open to all as it is on most machines.
test_an_ordinary_user_can_mount() {
    need_root
    chmod 755 "$SCRATCH"
    cp "$BUILD/jobfs" .
    chown nobody .
    cat >story <<'END'
export XDG_STATE_HOME=$PWD/state XDG_CONFIG_HOME=$PWD/config ASAN_OPTIONS=log_path=$PWD/sanitizer
./jobfs mount q
trap './jobfs unmount q' EXIT
echo 'until [ -e go ]; do sleep 0.05; done; id -u' >q/run
inotifywait -t 60 -e close_write q/jobs/1.0/ExitCode >/dev/null 2>watching &
until grep -qs established watching; do sleep 0.05; done
touch go
wait $!
cat q/wait/1.0 q/jobs/1.0/stdout
kill -KILL "$(sed -n 's/^pid //p' q/status)"
./jobfs mount q
cat q/jobs/1.0/state
echo drain >q/slots/slot1/ctl
yes true | head -n 3000 >q/run
if unshare -Um true; then fusermount3 -u q; ./jobfs mount q; fi
echo 'remove all' >q/ctl
END
    # shellcheck disable=SC2016
    unshare -m --propagation private sh -ec 'mount -t tmpfs none "$0"
        mknod -m 666 "$0/fuse" c 10 229
        mount --bind "$0/fuse" /dev/fuse
        exec setpriv --reuid nobody --regid nogroup --clear-groups sh -e story' "$Q" >told
    assert_reads told $'completed\n65534\ncompleted'
    ! sanitizer_findings . || fail "the sanitizer has found something"
}

mount_shared() {
    need_root
    chmod 755 "$SCRATCH"
    chmod 777 "$WORK"
    mount_tree --shared
}

# assert_denied UID SCRIPT
assert_denied() {
    assert_fails as "$1" bash -c "$2"
    assert_has "$SCRATCH/output" 'Permission denied'
}

test_a_shared_tree_checks_every_operation() {
    mount_shared
    assert_eq "$(stat -c %a "$STATE" "$STATE/store.db" | xargs)" "711 600"
    cd "$Q"
    as 7001 env SECRET=mine mkdir jobs/x
    as 7001 sh -c 'echo 1 >jobs/x/+Tag; echo 5 >jobs/x/x.tmp; grep -q SECRET=mine jobs/x/env'
    assert_eq "$(stat -c %u jobs/x) $(as 7002 cat jobs/x/state)" "7001 draft"
    for attempt in 'echo remove >ctl' 'echo 1 >RequestMemory' 'echo id >command' 'cat env' \
        'echo A=1 >>env' 'cat stdout' 'cat limits' 'rm +Tag' 'echo 1 >+New' 'cat x.tmp' \
        ': >x.tmp' 'touch y.tmp' 'mv x.tmp JobPrio' 'rmdir ../x' 'mv ../x ../y'; do
        assert_denied 7002 "cd jobs/x; $attempt"
    done
    assert_denied 7001 'echo root >jobs/x/Owner'
    assert_denied 7001 'echo drain >slots/slot1/ctl'
    assert_denied 7001 'echo reload >ctl'
    assert_denied 7001 'echo unmount >ctl'
    as 7002 grep -q '^file.*jobs/y' error
    assert_reads error ""
}

test_authority_comes_from_the_opener() {
    mount_shared
    assert_fails sh -c "setpriv --reuid 7001 /bin/echo id >'$Q/run'"
    assert_has "$SCRATCH/output" 'Permission denied'
    assert_eq "$(ls "$Q/jobs")" ""
}

test_open_files_and_waiters_are_limited() {
    configure <<<'limits = { handles_per_user = 3; waiters_per_user = 1; };'
    mount_shared
    cd "$Q"
    assert_fails as 7001 bash -c 'exec 3<wait/events 4<wait/events'
    assert_has "$SCRATCH/output" quota
    as 7001 bash -c 'exec 3<help 4<help 5<help; ! cat help && grep -q handles_per_user error'
    as 7001 cat help >/dev/null
    exec 3<wait/events 4<wait/events 5<help 6<help
}
