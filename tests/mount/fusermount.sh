# shellcheck shell=bash
# An ordinary user's mount that is refused says why, and what helps.
# shellcheck disable=SC2016 # the inner shells expand them
. tests/lib.sh

# try_mount SETUP [SETPRIV_OPTION...]: as nobody, in a mount namespace where /dev/fuse is open to
# all, and that root has then changed with SETUP. $SCRIPT replaces the mount.
try_mount() {
    need_root
    chmod 755 "$SCRATCH"
    install "$BUILD/jobfs" .
    chown nobody .
    FUSERMOUNT=$(command -v fusermount3) ASAN_OPTIONS=detect_leaks=0 XDG_CONFIG_HOME=$WORK/none \
        SCRIPT=${SCRIPT:-'./jobfs mount q --state state'} unshare -m sh -ec '
        mount -t tmpfs none /dev
        mknod -m 666 /dev/null c 1 3
        mknod -m 666 /dev/fuse c 10 229
        eval "$0"
        exec setpriv --reuid nobody --regid nogroup --clear-groups "$@" sh -ec "$SCRIPT"' "$@"
}

# assert_explained CAUSE CURE SETUP [SETPRIV_OPTION...]
assert_explained() {
    assert_fails try_mount "${@:3}"
    assert_has "$SCRATCH/output" "^jobfs: cannot .*$1"
    assert_has "$SCRATCH/output" "^jobfs: .*$2"
}

# says TEXT: a SETUP for what only another machine's fusermount3 would say
says() {
    printf '#!/bin/sh\necho "fusermount3: %s" >&2\nexit 1\n' "$1" >stand-in
    chmod 755 stand-in
    echo 'mount --bind stand-in "$FUSERMOUNT"'
}

test_causes_on_this_machine() {
    need_root
    assert_explained 'no /dev/fuse' 'modprobe fuse' 'rm /dev/fuse'
    assert_explained 'may not open /dev/fuse' 'chmod 666' 'chmod 600 /dev/fuse'
    assert_explained 'cannot be run' 'package fuse3' 'mount --bind /dev/null "$FUSERMOUNT"'
    assert_explained 'not setuid' 'chmod u\+s' \
        'install "$FUSERMOUNT" plain; mount --bind plain "$FUSERMOUNT"'
    assert_explained 'no privileges' NoNewPrivileges true --no-new-privs
    assert_explained 'not yours' 'of your own' 'chown root q'
}

test_causes_on_other_machines() {
    need_root
    local bare='mount -t tmpfs none /etc/apparmor.d 2>/dev/null || true'
    assert_explained 'kind of filesystem' 'local disk' \
        "$(says 'mounting over filesystem type 0x19830326 is forbidden')"
    assert_explained 'root is kept out' 'chmod o\+x' "$bare; $(says 'mount failed: Permission denied')"
    assert_explained AppArmor /etc/apparmor.d/local/fusermount3 \
        "$(says 'mount failed: Permission denied'); cp -a /etc/passwd /etc/group /dev
        mount -t tmpfs none /etc; cp /dev/passwd /dev/group /etc; install -D /dev/null /etc/apparmor.d/fusermount3"
    assert_fails try_mount "$(says 'something new')"
    assert_has "$SCRATCH/output" '^jobfs: cannot mount .*: fusermount3: something new$'
}

test_the_cure_without_fusermount_works() {
    need_root
    SCRIPT='unshare -Ucm true' try_mount true || skip "needs user namespaces"
    cat >story <<'END'
./jobfs mount q --state state
trap './jobfs unmount q' EXIT
echo 'id -u' >q/run
cat q/wait/1.0 q/jobs/1.0/stdout
END
    SCRIPT='unshare -Ucm --keep-caps sh -e story' try_mount 'mount --bind /dev/null "$FUSERMOUNT"' >told
    assert_reads told $'completed\n65534'
}
