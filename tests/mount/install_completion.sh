# shellcheck shell=bash
# Completion in bash.
. tests/lib.sh
. packaging/completion.bash

# assert_offers 'OFFER...' WORD...: the words follow `jobfs`, and the cursor ends the last.
assert_offers() {
    local COMP_WORDS=(jobfs "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY
    _jobfs jobfs "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    assert_eq "$(printf '%s\n' "${COMPREPLY[@]}" | sort -u | paste -sd ' ')" "$1"
}

test_commands_options_and_paths() {
    mkdir folder
    touch file.sub
    assert_offers unmount un
    assert_offers '' noti
    assert_offers --version --v
    assert_offers '' nonsense ''
    assert_offers '--shared --state' mount --s
    assert_offers folder mount f
    assert_offers folder mount --shared f
    assert_offers folder mount q --state f
    assert_offers 'file.sub folder' mount q -c f
    assert_offers 'file.sub folder' mount q --config = f
    assert_offers '' mount q --cpus ''
    assert_offers file.sub submit fil
    assert_offers --memory run --m
    assert_offers sha512sum run -m 2G sha512s
    assert_offers file.sub run -m 2G sort -n fil
}

test_jobs_and_trees() {
    assert_offers '' diff ''
    mount_tree
    mkdir "$Q"/jobs/{alpha,beta}
    submit true
    assert_offers '3.0 alpha beta' diff ''
    assert_offers '--array --at --attribute' run --a
    assert_offers 'all alpha' wait beta al
    assert_offers "$Q" unmount "$SCRATCH/"
}

test_in_a_terminal_a_name_stays_text() {
    # A plain folder, which can hold any name.
    # shellcheck disable=SC2016 # it must not be expanded
    mkdir -p 'tree/jobs/odd $(touch ran)'
    local tmux=(tmux -S "$SCRATCH/tmux" -f /dev/null)
    JOBFS=$WORK/tree HISTFILE='' "${tmux[@]}" new-session -d bash --rcfile "$ROOT/packaging/completion.bash"
    at_exit "${tmux[@]}" kill-server
    "${tmux[@]}" send-keys 'jobfs di' Tab od Tab '>typed' C-a 'printf "%s\n" ' Enter
    eventually reads typed $'jobfs\ndiff\nodd $(touch ran)'
    [ ! -e ran ] || fail "completion ran a job's name"
}
