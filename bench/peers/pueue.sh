# shellcheck shell=bash
# pueue, which has no setting for how often it looks for work.

answers() { pueue status >/dev/null 2>&1; }

around() {
    local status=0 daemon
    command -v pueued >/dev/null || exit 77
    export PUEUE_CONFIG_PATH=$PWD/pueue.yml
    printf '%s\n' shared: "  pueue_directory: $PWD" "  runtime_directory: $PWD" \
        '  use_unix_socket: true' "  unix_socket_path: $PWD/socket" >pueue.yml
    pueued >pueued.log 2>&1 &
    daemon=$!
    eventually answers
    pueue parallel 2 >/dev/null
    "$@" || status=$?
    kill $daemon
    wait $daemon || true
    return $status
}

# count STATUS
count() { pueue status --json | jq "[.tasks[].status | select($1)] | length"; }

version() { pueue --version | cut -d' ' -f2; }
add() { pueue add -- "$@"; }

# `pueue wait` looks only every two seconds.
none_left() { [ "$(count '.Done | not')" = 0 ]; }
finish() { eventually none_left; }

completed() { count '.Done.result == "Success"'; }
queued() { count .Queued; }
stall() { pueue pause; }
