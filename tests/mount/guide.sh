# shellcheck shell=bash
# Types the commands of docs/guide.md. Each must exit with 0, or as its comment says, and print the
# lines that the guide shows, in that order. There … stands for anything, and blanks count as one.
. tests/shared-lib.sh

# type_in PROMPT COMMAND LINE...
type_in() {
    local prompt=$1 command=$2 status=0 wanted=0 line pattern
    shift 2
    [[ ! $command =~ '# exits '([0-9]+) ]] || wanted=${BASH_REMATCH[1]}
    case $prompt in
    [0-9]*) as "${prompt%$}" "PATH=$WORK/bin:\$PATH; export JOBFS=\$Q; $command" ;;
    *) eval "$command" ;;
    esac </dev/null >"$SCRATCH/shown" 2>&1 || status=$?
    [ $status = "$wanted" ] || fail "$command: exited with $status: $(cat "$SCRATCH/shown")"
    while (($#)) && read -r line; do
        pattern=$(tr -s ' ' <<<"$1" | sed 's/^ //; s/[][?*\\]/\\&/g; s/…/*/g')
        # shellcheck disable=SC2053 # it is a pattern
        [[ $line != $pattern ]] || shift
    done <<<"$(tr -s ' \t' ' ' <"$SCRATCH/shown")"
    (($# == 0)) || fail "$command: did not print '$1', but: $(cat "$SCRATCH/shown")"
}

# play HEADING: the server's paths are moved into the test's folder, and its users are numbers
play() {
    local line lines step=() count=0
    export HOME=$WORK LC_ALL=C.UTF-8
    unset MAKEFLAGS CC CFLAGS CPPFLAGS LDFLAGS LDLIBS OMP_NUM_THREADS CUDA_VISIBLE_DEVICES
    # shellcheck disable=SC2016 # Markdown's backquotes
    mapfile -t lines < <(sed -n "/^## $1\$/,/^## /p" "$ROOT/docs/guide.md" |
        sed -n '/^```console/,/^```$/p' | sed "s|/srv/jobfs|$Q|g; s|/var/lib/jobfs|$STATE|g
            s|/etc/jobfs.conf|$WORK/jobfs.conf|g; s/alice/61001/g; s/bob/61002/g")
    for line in "${lines[@]}"; do
        if [[ $line =~ ^([0-9]*\$|root#)\ (.*)|^\`\`\` ]]; then
            local next=("${BASH_REMATCH[@]:1}")
            [ -z "${step[0]:-}" ] || { type_in "${step[@]}" && count=$((count + 1)); }
            step=("${next[@]}")
        elif [[ $line == '> '* ]]; then
            step[1]+=$'\n'${line#> }
        else
            step+=("$line")
        fi
    done
    assert_between $count 5 100
}

play_in_a_tree() {
    Q=$WORK/q JOBFS=$WORK/q
    mount_tree
    play "$1"
}

test_every_task_is_played() {
    assert_eq "$(sed -n 's/^## //p' "$ROOT/docs/guide.md")" \
        "$(sed -nE "s/.*play(_in_a_tree)? '([A-Z].*)'.*/\2/p" "$ROOT/tests/mount/guide.sh")"
}

test_a_first_job() {
    at_exit jobfs unmount "$WORK/q"
    play 'A first job'
}

test_a_sweep() {
    play_in_a_tree 'A sweep'
}

test_a_pipeline() {
    play_in_a_tree 'A pipeline'
}

test_a_build() {
    play_in_a_tree 'A build'
}

test_when_memory_is_short() {
    play_in_a_tree 'When memory is short'
}

test_a_shared_server() {
    need_root
    chmod 755 "$SCRATCH"
    as 61001 true || skip "other users cannot reach $SCRATCH"
    install -D "$BUILD/jobfs" bin/jobfs
    play 'A shared server'
}
