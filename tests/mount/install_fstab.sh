# shellcheck shell=bash
# Mounting from fstab, in a mount namespace that has an fstab of its own.
. tests/lib.sh

inside() { nsenter --mount="/proc/$holder/ns/mnt" --wd="$WORK" timeout "$DEADLINE" "$@"; }
inside_as_nobody() { inside setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }
field() { inside sed -n "s/^$1  *//p" "$Q/status"; }

# mount(8) resets the PATH, so jobfs has to be where it would be installed.
enter_namespace() {
    need_root
    unshare --mount true || skip "no mount namespace can be had here"
    chmod 755 "$SCRATCH"
    mkdir etc
    touch etc/fstab
    # Copies of other tests' trees would keep their daemons from ending.
    unshare --mount sh -ec "
        umount -al -t fuse.jobfs || true
        mount -t overlay -o lowerdir='$WORK/etc':/etc etc /etc
        mount --bind '$WORK/etc/fstab' /etc/fstab
        mount -t tmpfs bin /usr/local/bin
        ln -s '$BUILD/jobfs' /usr/local/bin/
        touch ready
        exec sleep infinity" &
    holder=$!
    at_exit kill "$holder"
    at_exit inside jobfs unmount "$Q"
    eventually test -e ready
}

list() { put etc/fstab "jobfs $Q fuse.jobfs $1 0 0"; }

test_options_reach_the_daemon() {
    local daemon
    enter_namespace
    put 'my jobfs.conf' 'memory = { enforce = "poll"; };'
    list "defaults,nofail,noatime,_netdev,x-systemd.after=a.service,state=$STATE,cpus=3,memory=1G,config=$WORK/my\\040jobfs.conf"
    inside mount -a
    assert_eq "$(field cpus) $(field memory_mib) $(field enforce)" '3 1024 poll'
    assert_eq "$(field state_directory)" "$STATE"
    assert_fails inside_as_nobody ls "$Q"

    daemon=$(field pid)
    inside mount -a
    assert_eq "$(field pid)" "$daemon"
    eventually inside umount "$Q"
    eventually is_gone "$daemon"
}

assert_open_to_all() {
    assert_eq "$(inside_as_nobody sh -c "echo 'Name=who id -un' >'$Q/run' && cat '$Q/wait/who' '$Q/jobs/who/stdout'")" \
        $'completed\nnobody'
}

test_shared_in_fstab() {
    enter_namespace
    list "shared,state=$STATE"
    inside mount "$Q"
    assert_open_to_all
}

test_allow_other_on_the_command_line() {
    enter_namespace
    inside mount -t fuse.jobfs -o "allow_other,state=$STATE" jobfs "$Q"
    assert_open_to_all
}

test_bad_options_mount_nothing() {
    local pair
    enter_namespace
    for pair in 'memroy=1G:option "memroy=1G"' 'ro:option "ro"' 'cpus:needs a value' \
        'config=:needs a value' 'cpus=0:takes a number' 'config=/absent:cannot read /absent'; do
        list "state=$STATE,${pair%%:*}"
        assert_fails inside mount "$Q"
        assert_has "$SCRATCH/output" "${pair#*:}"
        assert_lacks "/proc/$holder/mounts" " $Q "
    done
}
