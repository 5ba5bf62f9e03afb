# shellcheck shell=bash
# What the two small pools share: README.md in this folder describes them. A pool's script defines
#   USER_FOR_ROOT       who runs the command when root starts the pool
#   CACHED_AS           the engine's folder in the cache
#   install_engine      prints the folder that has the engine's programs
#   start_engine DIR    starts the pool from that folder and returns once it can run jobs
#   start_queue         starts the queue's daemon, as the shell's newest background process
#   queue_answers       succeeds once that daemon answers
# and calls run_pool. The pool has its own network, mounts and process ids, so the kernel ends
# whatever is left in it when the command is done.
set -euo pipefail

EXAMPLES=$(cd "$(dirname "$0")" && pwd)
SCRIPTS=$EXAMPLES/scripts
[ -d "$SCRIPTS" ] || SCRIPTS=$EXAMPLES/../../scripts # in a checkout
export POOL_DIR=/run/jobfs-pool
POOL_SLOTS=${POOL_SLOTS:-4}
POOL_MEMORY=${POOL_MEMORY:-2048}
POOL_SETTINGS=${POOL_SETTINGS:-}

await() {
    local until=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        if [ $SECONDS -ge $until ]; then
            echo "The pool did not come up: no success from '$*'" >&2
            tail -n 15 "$POOL_DIR"/log/* >&2
            return 1
        fi
        sleep 0.05
    done
}

# lay_over UPPER FOLDER: within the pool, FOLDER also has the files of UPPER
lay_over() { mount -t overlay overlay -o "lowerdir=$1:$2" "$2"; }

add_account() {
    echo "$1:x:$2:$2::$POOL_DIR/home/$1:/bin/bash" >>"$POOL_DIR/etc/passwd"
    echo "$1:x:$2:" >>"$POOL_DIR/etc/group"
    install -d -o "$2" -g "$2" "$POOL_DIR/home/$1"
}

furnish() {
    # Our copies of these mounts would keep their daemons from noticing an unmount.
    umount -a -c -l -t fuse.jobfs,fuse.sshfs || true
    mount --bind "$1" "$POOL_DIR"
    mkdir "$POOL_DIR"/{bin,dev,etc,home,log}
    install "$EXAMPLES/pool-queue" "$POOL_DIR/bin"
    PATH=$POOL_DIR/bin:$PATH:/usr/sbin

    hostname submit
    ip link set lo up
    # getaddrinfo() with AI_ADDRCONFIG does not count 127.0.0.1 as an address.
    ip address add 127.0.0.2/8 dev lo
    echo '127.0.0.1 submit localhost' >"$POOL_DIR/etc/hosts"
    cp /etc/passwd /etc/group "$POOL_DIR/etc"
    add_account pool1 61001
    add_account pool2 61002

    mount -t tmpfs tmpfs "$POOL_DIR/dev"
    mknod -m 666 "$POOL_DIR/dev/fuse" c 10 229
    mount --bind "$POOL_DIR/dev/fuse" /dev/fuse
}

# A crash takes the daemon's helpers with it, as when its machine goes down.
stop_queue() {
    local helpers=()
    [ "$1" != KILL ] || mapfile -t helpers < <(ps -o pid= --ppid "$2")
    kill -s "$1" "$2" "${helpers[@]// /}"
}

# Answers pool-queue, which any user may run. The daemon is this process's child.
serve_queue() {
    local verb queue=
    exec 3<>"$POOL_DIR/requests" 4<>"$POOL_DIR/replies"
    while read -r verb <&3; do
        if [ "$verb" = start ] && [ -z "$queue" ]; then
            start_queue 3>&- 4>&-
            queue=$!
            echo "$queue" >"$POOL_DIR/queue.pid"
            await queue_answers || { echo failed >&4 && continue; }
        elif [ "$verb" != start ] && [ -n "$queue" ]; then
            stop_queue "$verb" "$queue" || true
            wait "$queue" 2>/dev/null || true
            queue=
        fi
        echo ok >&4
    done
}

start_queue_daemon() {
    mkfifo -m 666 "$POOL_DIR"/{requests,replies}
    serve_queue </dev/null >>"$POOL_DIR/log/queue" 2>&1 &
    pool-queue start
}

run_as_pool_user() {
    local home
    home=$(getent passwd "$POOL_USER" | cut -d: -f6)
    if [ "$POOL_USER" != "$(id -un)" ]; then
        set -- setpriv --reuid "$POOL_USER" --regid "$(id -g "$POOL_USER")" --init-groups \
            env HOME="$home" USER="$POOL_USER" LOGNAME="$POOL_USER" "$@"
    fi
    env --default-signal=INT,QUIT "$@"
}

# The first process of the namespaces. It starts with SIGINT ignored, as do its daemons.
inside() {
    local state=$1 programs=$2 mask
    shift 2
    mask=$(umask)
    umask 022
    furnish "$state"
    start_engine "$programs"
    umask "$mask"
    [ $# -gt 0 ] || echo "The pool is up, and you are $POOL_USER in it. Leave this shell to stop it."
    run_as_pool_user "${@:-${SHELL:-bash}}"
}

outside() {
    local programs
    "$SCRIPTS/install-packages" pool >&2
    programs=$(install_engine)
    mkdir -p "$POOL_DIR"
    state=$(mktemp -d /var/tmp/jobfs-pool.XXXXXX)
    trap 'rm -rf --one-file-system "$state"' EXIT
    chmod 755 "$state"
    setpriv --pdeathsig KILL unshare --mount --net --uts --ipc --pid --mount-proc --kill-child \
        "$0" --inside "$state" "$programs" "$@" <&0 &
    local pool=$! status=0
    # Ctrl-C is the command's to act on.
    trap '' INT
    trap 'kill -KILL $pool' TERM HUP
    wait $pool || status=$?
    return $status
}

is_cached() { [ -e "${XDG_CACHE_HOME:-$HOME/.cache}/jobfs/$CACHED_AS/.complete" ]; }

run_pool() {
    if [ "${1:-}" = --inside ]; then
        inside "${@:2}"
    elif [ "${POOL_INSTALL:-yes}" = no ] && ! is_cached; then
        echo "Not installed yet: run '$0 true' once" >&2
        exit 77
    elif [ "$(id -u)" = 0 ]; then
        export POOL_USER=${POOL_USER:-$USER_FOR_ROOT}
        outside "$@"
    else
        echo "A pool's namespaces need root: using sudo" >&2
        exec sudo --preserve-env env HOME="$HOME" PATH="$PATH:/usr/sbin" \
            POOL_USER="${POOL_USER:-$(id -un)}" "$0" "$@"
    fi
}
