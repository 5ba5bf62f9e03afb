# shellcheck shell=bash
# For tests of one daemon with many users. They are bare numbers, so the machine needs no accounts.
. tests/lib.sh

# as UID SCRIPT: runs it as that user, whose groups are UID and 61000, in a folder of their own
as() {
    install -d -o "$1" -m 700 "$WORK/$1"
    (cd "$WORK/$1" && timeout "$DEADLINE" setpriv --reuid "$1" --regid "$1" --groups 61000 \
        env -i PATH=/usr/bin:/bin HOME="$WORK/$1" SECRET="of $1" Q="$Q" STATE="$STATE" bash -ec "$2")
}

denied() {
    assert_fails as "$@"
    assert_has "$SCRATCH/output" 'Permission denied'
}

mount_shared() {
    need_root
    chmod 755 "$SCRATCH"
    as 61001 true || skip "other users cannot reach $SCRATCH"
    mount_tree --shared
}
