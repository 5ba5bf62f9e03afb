# shellcheck shell=bash
# What the tests of DAGs share.
. tests/lib.sh

# submit_dag LINE: prints the id
submit_dag() {
    local id
    { printf '%s\n' "$1" >&3 && read -r id <&3; } 3<>"$Q/dag" || fail "refused: $(cat "$Q/error")"
    echo "$id"
}

# script NAME TEXT: a shell script that can be run
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# A node of node.sub adds its name to `ran`, then runs the script NAME.sh if there is one.
# The script `note` adds its arguments to `notes`.
# shellcheck disable=SC2016 # for those scripts and for the submit language
set_up() {
    mount_tree "$@"
    script node 'echo "$1" >>ran; [ ! -e "$1.sh" ] || . "./$1.sh"'
    script note 'echo "$*" >>notes'
    printf '%s\n' 'executable = node' 'arguments = $(JOB) $(RETRY) $(more)' 'getenv = true' \
        'should_transfer_files = no' queue >node.sub
}

# nodes NAME...: prints a JOB line for each
nodes() { printf 'JOB %s node.sub\n' "$@"; }

assert_ran() { assert_eq "$(xargs <ran)" "$1"; }
assert_ran_in_any_order() { assert_eq "$(LC_ALL=C sort ran | xargs)" "$1"; }

# progress_of DAG KEY
progress_of() { sed -n "s/^$2 //p" "$Q/jobs/$1/progress"; }
await_progress() { eventually has "$Q/jobs/$1/progress" "^$2 $3\$"; }

# await_node DAG NODE STATE
await_node() { await "$1/nodes/$2" "$3"; }
