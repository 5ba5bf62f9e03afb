# shellcheck shell=bash
# A tree over a real sshfs and sshd, mounted at $FAR with the options of docs/remote.md. They talk
# through a pipe, so no port is opened.
. tests/compat-lib.sh

UNPACKED=${XDG_CACHE_HOME:-$HOME/.cache}/jobfs/ssh
PATH=$PATH:/usr/sbin:$UNPACKED/usr/bin:$UNPACKED/usr/sbin

documented_options() {
    local options
    eval "$(grep '^options=' "$ROOT/docs/remote.md")"
    sshfs -h 2>&1 | grep -q no_contain_symlinks || options=${options/,no_contain_symlinks/}
    echo "$options"
}

# find_file NAME: in the cache, or installed
find_file() { find "$UNPACKED/usr/lib" /usr/lib -maxdepth 2 -name "$1" 2>/dev/null | head -n 1; }

# sshd runs as an ordinary user, with a password file of its own. That user may not be able to reach
# the cache, hence the copies.
prepare_sshd() {
    local home=$SCRATCH/ssh become='' name
    mkdir "$home"
    cp "$(command -v sshd)" "$home"
    for name in libwrap.so.0 libnss_wrapper.so sftp-server sshd-session sshd-auth; do
        find_file $name | xargs -r cp -t "$home"
    done
    ssh-keygen -q -t ed25519 -N '' -f "$home/host"
    ssh-keygen -q -t ed25519 -N '' -f "$SCRATCH/key"
    echo "guest:x:$FAR_UID:$FAR_UID::$home:/bin/sh" >"$home/passwd"
    echo "guest:x:$FAR_UID:" >"$home/group"
    local variables="LD_LIBRARY_PATH=$home LD_PRELOAD=libnss_wrapper.so"
    variables+=" NSS_WRAPPER_PASSWD=$home/passwd NSS_WRAPPER_GROUP=$home/group"
    cat >"$home/config" <<END
SetEnv $variables
HostKey $home/host
AuthorizedKeysFile $SCRATCH/key.pub
StrictModes no
Subsystem sftp $home/sftp-server
END
    [ ! -e "$home/sshd-session" ] || echo "SshdSessionPath $home/sshd-session" >>"$home/config"
    [ ! -e "$home/sshd-auth" ] || echo "SshdAuthPath $home/sshd-auth" >>"$home/config"
    if [ "$(id -u)" = 0 ]; then
        become="setpriv --reuid $FAR_UID --regid $FAR_UID --clear-groups"
        chown -R "$FAR_UID" "$home"
    fi
    echo "lab $(cat "$home/host.pub")" >"$SCRATCH/known_hosts"
    cat >"$SCRATCH/ssh_config" <<END
User guest
IdentityFile $SCRATCH/key
UserKnownHostsFile $SCRATCH/known_hosts
BatchMode yes
ProxyCommand $become env $variables $home/sshd -i -E $home/log -f $home/config
END
}

# A read that is blocked in sshfs ends only with its connection.
unmount_far() { kill "$1" && fusermount3 -uz "$FAR" 2>/dev/null; }

mount_far() {
    if ! { command -v sshfs && command -v sshd; } >/dev/null ||
        [ -z "$(find_file libnss_wrapper.so)" ]; then
        skip "needs sshfs and sshd: run scripts/install-unpacked ssh"
    fi
    chmod 755 "$SCRATCH"
    chmod 777 "$WORK"
    FAR_UID=$(id -u)
    if [ "$FAR_UID" = 0 ]; then FAR_UID=61001 && mount_tree --shared; else mount_tree; fi
    prepare_sshd
    FAR=$SCRATCH/far
    mkdir "$FAR"
    sshfs -f -F "$SCRATCH/ssh_config" -o "$(documented_options)" "lab:$Q" "$FAR" &
    at_exit unmount_far $!
    eventually test -e "$FAR/status"
}

# far_job LINE: prints the id
far_job() { Q=$FAR submit "Iwd=$WORK $1"; }

WAITS='until [ -e go ]; do sleep 0.05; done'

test_jobs_are_submitted_and_awaited() {
    mount_far
    echo "Name=first Iwd=$WORK id -u" >"$FAR/run"
    assert_reads "$FAR/wait/first" completed
    assert_reads "$FAR/jobs/first/stdout" "$FAR_UID"
    assert_has "$FAR/history" "first|1\.0"

    local one two
    { printf 'true\nfalse\n' >&3 && read -r one <&3 && read -r two <&3; } 3<>"$FAR/run"
    assert_eq "$(cat "$FAR/wait/$one" "$FAR/wait/$two")" $'completed\nfailed'

    printf 'executable = /bin/true\ninitialdir = %s\nqueue 2\n' "$WORK" >job.sub
    assert_prints $'4.0\n4.1' env JOBFS="$FAR" jobfs submit job.sub
    assert_prints "2 completed" env JOBFS="$FAR" jobfs wait 4
    cat job.sub >"$FAR/submit"
    assert_reads "$FAR/wait/5" $'completed\ncompleted'
}

test_a_draft_is_built_file_by_file() {
    mount_far
    mkdir "$FAR/jobs/built"
    echo 'echo made' >"$FAR/jobs/built/command"
    echo blue >"$FAR/jobs/built/+Colour"
    echo submit >"$FAR/jobs/built/ctl"
    assert_reads "$FAR/wait/built" completed
    assert_reads "$Q/jobs/built/stdout" made
    assert_reads "$Q/jobs/built/+Colour" blue
    rm -r "$FAR/jobs/built"
    assert_eq "$(ls "$Q/jobs")" ""
}

test_a_waiter_holds_up_nobody() {
    mount_far
    local id waiter round
    id=$(far_job "$WAITS")
    exec 4<"$FAR/wait/$id"
    cat <&4 >answer &
    waiter=$!
    for round in 1 2 3 4 5; do
        echo "Name=other$round true" >"$FAR/run"
        assert_reads "$FAR/last/Name" "other$round"
    done
    echo hold >"$FAR/jobs/$id/ctl"
    wait $waiter
    assert_reads answer held
}

test_nothing_is_stale() {
    mount_far
    local id value
    id=$(far_job "$WAITS")
    for value in 5 123456 7; do
        echo $value >"$Q/jobs/$id/JobPrio"
        assert_reads "$FAR/jobs/$id/JobPrio" $value
    done
    assert_eq "$(ls "$FAR/by-state/held")" ""
    assert_fails cat "$FAR/by-state/held/$id/state"
    echo hold >"$Q/jobs/$id/ctl"
    assert_eq "$(ls "$FAR/by-state/held")" "$id"
    assert_reads "$FAR/by-state/held/$id/state" held
    assert_has "$FAR/queue" "$id .*held"
    echo remove >"$Q/jobs/$id/ctl"
    assert_ends "$id" removed
    rmdir "$Q/jobs/$id"
    assert_fails test -e "$FAR/jobs/$id"
}

test_edits_arrive_and_refusals_reach_the_shell() {
    mount_far
    local job
    job=jobs/$(far_job "RequestMemory=100 $WAITS")
    echo 200 >"$FAR/$job/RequestMemory"
    assert_reads "$Q/$job/RequestMemory" 200
    # sshfs first moves aside a file that is open.
    exec 4<"$FAR/$job/RequestMemory"
    sed -i s/200/300/ "$FAR/$job/RequestMemory"
    exec 4<&-
    assert_reads "$Q/$job/RequestMemory" 300

    assert_refused EIO "$FAR/$job/RequestMemory" 4X
    assert_has "$FAR/error" '4X'
    assert_fails sed -i s/300/4Y/ "$FAR/$job/RequestMemory"
    assert_reads "$FAR/$job/RequestMemory" 300
    assert_fails put "$FAR/run" 'RequestMemroy=4G true'
    assert_has "$FAR/error" 'RequestMemory'
    assert_fails put "$FAR/$job/MemoryUsage" 12345
}

test_long_files_arrive_whole() {
    mount_far
    printf 'executable = /bin/true\ninitialdir = %s\nhold = true\nqueue 300\n' "$WORK" >"$FAR/submit"
    eventually test -e "$Q/jobs/1.299"
    assert_eq "$(jq length <"$FAR/queue.json")" 300
    yes "After=1.0 true $(printf '%0500d' 0)" | head -n 200 >lines
    cat lines >"$FAR/run"
    assert_eq "$(find "$FAR/jobs" -mindepth 1 -maxdepth 1 | wc -l)" 500
}

test_htcondors_commands_reach_it() {
    mount_far
    local near=$SCRATCH/near id
    id=$(far_job "RequestMemory=100 $WAITS")
    mkdir "$near"
    echo 'slots = ( { partitionable = true; attributes = { Machine = "desk"; }; } );' >near.conf
    jobfs mount "$near" --state "$SCRATCH/near-state" -c near.conf
    at_exit jobfs unmount "$near"
    JOBFS=$near queue_held 2
    export JOBFS=$near:$FAR

    assert_prints $'1 0\n1 1\n1 0' condor_q -global -allusers -af ClusterId ProcId
    local machine
    machine=$(cat "$Q/slots/slot1/Machine")
    assert_prints 100 condor_q -name "$machine" "$id" -af RequestMemory
    assert_exits 0 condor_qedit -n "$machine" "$id" RequestMemory 200
    assert_reads "$Q/jobs/$id/RequestMemory" 200
    assert_rejects 'MemoryUsage' condor_qedit -n "$machine" "$id" MemoryUsage 12345
    assert_exits 0 condor_rm -name "$FAR" "$id"
    assert_ends "$id" removed
}
