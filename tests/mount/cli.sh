# shellcheck shell=bash
# shellcheck disable=SC2119 # mount_tree needs no options here
# The commands that are clients of the tree: run, wait, top and diff.
. tests/lib.sh

# assert_exits STATUS COMMAND...; its output is left in `out`
assert_exits() {
    local status=0
    timeout "$DEADLINE" "${@:2}" >"$WORK/out" 2>&1 || status=$?
    [ $status = "$1" ] || fail "exit $status, not $1, from ${*:2}: $(cat "$WORK/out")"
}

# on_terminal COMMAND: runs it on a terminal whose keyboard is stdin, and copies that to `screen`
on_terminal() { timeout "$DEADLINE" script -qefc "$1" /dev/null >screen; }

test_run_passes_arguments_and_environment_exactly() {
    mount_tree
    # shellcheck disable=SC2016 # nothing may expand them
    local words=('' ' a  b ' "it's" '"q"' '$HOME;*' $'x\ny\r' "\\" $'\xff' -m -- é) id
    id=$(jobfs run printf '<%s>' "${words[@]}")
    assert_ends "$id" completed
    printf '<%s>' "${words[@]}" | cmp - "$Q/jobs/$id/stdout"

    export LATE=$'two\nlines'
    id=$(jobfs run -- printenv LATE)
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/stdout" "$LATE"
}

test_run_sets_attributes() {
    mount_tree
    local id
    id=$(jobfs run -m 1G -c 2 -n named -a JobPrio=7 -a '+Tag=a b=c' true)
    assert_ends "$id" completed
    assert_reads "$Q/jobs/named/RequestMemory" 1024
    assert_reads "$Q/jobs/named/RequestCpus" 2
    assert_reads "$Q/jobs/named/JobPrio" 7
    assert_reads "$Q/jobs/named/+Tag" 'a b=c'
    id=$(jobfs run -n named true)
    assert_eq "$(readlink "$Q/jobs/$id")" named
}

test_a_refused_run_says_why_and_leaves_nothing() {
    mount_tree
    assert_exits 1 jobfs run -m 4X true
    assert_has out 'no known unit'
    assert_has out 'write a size'
    assert_exits 1 jobfs run -a RequestMemroy=1 true
    assert_has out RequestMemory
    assert_exits 1 jobfs run -a Name=early -a ../ctl=submit true
    assert_exits 1 jobfs run -n 'not a name' true
    assert_exits 2 jobfs run
    assert_eq "$(ls "$Q/jobs")" ""
}

test_the_tree_is_found_or_the_cure_is_given() {
    assert_exits 1 jobfs run true
    assert_has out 'jobfs mount'
    mount_tree
    # Other tests' trees are in sight too, so either outcome must name this one.
    timeout "$DEADLINE" env -u JOBFS jobfs top >out 2>&1 || assert_has out 'export JOBFS='
    grep -qF "$Q" out
}

test_wait_tells_how_jobs_ended() {
    mount_tree
    assert_exits 0 jobfs wait
    submit 'Name=good true' >/dev/null
    assert_exits 0 jobfs wait good 1 1.0 "@$(id -un)"
    submit 'Name=stuck gate never' >/dev/null
    echo hold >"$Q/jobs/stuck/ctl"
    assert_exits 3 jobfs wait
    assert_has out '^1 completed, 1 held$'
    assert_has out 'stuck: held; see .*/jobs/stuck/why'
    submit 'exit 7' >/dev/null
    assert_exits 1 jobfs wait 3 stuck
    assert_has out '3.0: failed'
    assert_lacks out $'\033'
}

test_wait_refuses_an_unknown_job_before_it_blocks() {
    mount_tree
    submit 'Name=slow gate never' >/dev/null
    assert_exits 2 jobfs wait slow nosuch
    assert_has out 'no job "nosuch"'
    assert_exits 2 jobfs wait events
}

test_wait_shows_progress_on_a_terminal() {
    mount_tree
    submit true >/dev/null
    submit 'Name=slow gate go' >/dev/null
    on_terminal 'jobfs wait 1 2.0' &
    eventually has screen '\[#{10} {10}\] 1/2  1 completed, 1 running'
    open_gate go
    wait $!
    assert_has screen '2 completed'
}

top_has() { jobfs top >out && has out "$1"; }

test_top_prints_one_plain_frame_into_a_pipe() {
    mount_tree
    jobfs run -n big -m 100 python3 -c 'import signal; x = b"x" * (50 << 20); signal.pause()' \
        $'\033[2J\nforged' >/dev/null
    submit 'Name=stuck RequestMemory=1T true' >/dev/null
    echo 'hold for lunch' >"$Q/jobs/stuck/ctl"
    eventually top_has '^big .* running .* [56][0-9]M +[56][0-9]M +100M \[#{10,14}[- ]+\] python3'
    assert_has out '^1 running, 1 held'
    assert_has out '100 handed out, of 2048'
    assert_has out '^stuck .* held .*for lunch'
    assert_lacks out $'\033|^forged'
}

test_top_is_live_on_a_terminal_until_q() {
    mount_tree
    mkfifo keys
    exec 4<>keys
    on_terminal 'jobfs top' <keys &
    eventually has screen '0 running'
    submit 'Name=late gate never' >/dev/null
    eventually has screen '^late +running'
    printf q >&4
    wait $!
    assert_has screen $'\033\\[\\?1049l'
}

test_diff_names_what_differs_and_nothing_else() {
    mount_tree
    umask 022
    export SAME=$'a\nB=c\\n' CHANGED=old GONE=1
    jobfs run -n job true >/dev/null
    assert_ends job completed
    assert_exits 0 jobfs diff job
    assert_reads out ""

    unset GONE
    mkdir elsewhere
    (cd elsewhere && umask 077 && ulimit -Sn 99 && CHANGED=new ADDED=$'\033' assert_exits 1 jobfs diff job)
    assert_eq "$(grep -v '^ ' out | xargs)" "directory \$ADDED \$CHANGED \$GONE rlimit nofile umask"
    assert_has out '^  job  old$'
    assert_has out '^  here \\x1b$'
    assert_has out '^  here 0077$'
    assert_exits 2 jobfs diff nosuch
}
