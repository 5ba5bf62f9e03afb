# shellcheck shell=bash
# The files that take a stream: run, the root ctl, ad, command and env.
. tests/lib.sh

commands() { cat "$Q"/jobs/*/command 2>/dev/null | xargs -d'\n' -r echo; }

# writes FILE TEXT...: one write() for each text, with printf's escapes; prints ok or the errno
writes() {
    python3 -c 'import errno, os, sys
file = os.open(sys.argv[1], os.O_WRONLY)
for text in sys.argv[2:]:
    try:
        os.write(file, text.encode().decode("unicode_escape").encode("latin1"))
        print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno])' "$@" | xargs
}

test_ids_are_read_back() {
    mount_tree
    exec 3<>"$Q/run"
    printf 'true\n\n# nothing\nfalse\n' >&3
    read -r first <&3
    read -r second <&3
    assert_fails sh -c 'echo RequestMemroy=1 true >&3'
    echo true >&3
    read -r third <&3
    assert_eq "$first $second $third" "1.0 2.0 3.0"
    assert_eq "$(cat <&3)" ""
}

test_half_a_line_never_acts() {
    mount_tree
    exec 3>"$Q/run"
    printf 'echo o' >&3
    assert_eq "$(commands)" ""
    printf 'ne\necho tw' >&3
    assert_eq "$(commands)" "echo one"
    printf 'o' >&3
    exec 3>&-
    assert_eq "$(commands)" "echo one echo two"
}

test_a_pipe_may_split_anywhere() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    seq -f 'echo this is the job with the number %g' 300 >lines
    dd if=lines of="$Q/run" bs=4096 status=none
    sort -t' ' -k9n "$Q"/jobs/*/command | cmp - lines
}

test_a_cut_off_tail_is_dropped() {
    mount_tree
    { printf '#%04080d\n' 0 && printf 'echo unfinished business\n'; } | head -c 4096 >block
    cat block >"$Q/run"
    assert_eq "$(commands)" ""
    assert_has "$Q/error" '^text +echo unfinishe$'
    assert_has "$Q/error" 'cut off'
}

test_a_write_with_a_bad_line_changes_nothing() {
    mount_tree
    assert_eq "$(writes "$Q/run" 'echo a\nRequestMemroy=1 x\necho b\n' 'echo c\n')" "EINVAL ok"
    assert_eq "$(commands)" "echo c"
    assert_has "$Q/error" '^text +RequestMemroy=1 x$'
    assert_eq "$(writes "$Q/run" 'Oops=1 x\necho ' 'rest\n')" "EINVAL EINVAL"
    assert_eq "$(writes "$Q/run" 'echo half' ' more\nOops=1 x\n')" "ok EINVAL"
    assert_eq "$(writes "$Q/run" 'echo a\0b\n')" EINVAL
    assert_eq "$(commands)" "echo c"
}

test_an_endless_line_is_refused() {
    mount_tree
    assert_fails sh -c "tr '\0' x </dev/zero >'$Q/run'"
    assert_has "$SCRATCH/output" 'too large'
    assert_eq "$(commands)" ""
}

test_marks_of_other_editors_change_nothing() {
    mount_tree
    printf '\xef\xbb\xbfRequestMemory=77 echo one\r\n\r\n' >"$Q/run"
    mkdir "$Q/jobs/x"
    printf '\xef\xbb\xbfecho a\r\necho b\r\n' >"$Q/jobs/x/command"
    printf ' 2 GB \r\n' >"$Q/jobs/x/RequestMemory"
    assert_eq "$(commands)" "echo one echo a echo b"
    assert_eq "$(cat "$Q"/jobs/*/RequestMemory | xargs)" "77 2048"
}

test_the_writer_is_the_origin() {
    mount_tree
    mkdir elsewhere
    # shellcheck disable=SC2016
    (cd elsewhere && umask 027 && LATE=yes /bin/echo 'echo $LATE $PWD $(umask)') >"$Q/run"
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" "yes $WORK/elsewhere 0027"
    cd "$Q/jobs"
    mkdir inside
    assert_reads inside/Iwd "$(getent passwd "$(id -u)" | cut -d: -f6)"
}

test_root_ctl() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    printf 'true\ntrue\n' >"$Q/run"
    assert_eq "$(writes "$Q/ctl" 'hold 1.0\nfrobnicate 2.0\n' 'ho' 'ld 2.0\n')" "EINVAL ok ok"
    assert_eq "$(cat "$Q"/jobs/*/state | xargs)" "idle held"
    echo 'set RequestMemory=1G all' >"$Q/ctl"
    assert_eq "$(cat "$Q"/jobs/*/RequestMemory | xargs)" "1024 1024"
    assert_eq "$(writes "$Q/ctl" 'release all\nreload\n')" EINVAL
    assert_reads "$Q/jobs/2.0/state" held
}

test_ad_takes_lines() {
    mount_tree
    mkdir "$Q/jobs/x"
    assert_eq "$(writes "$Q/jobs/x/ad" 'JobPrio = 1' '2\n' 'JobPrio = 3\nRank = (\n')" "ok ok EINVAL"
    assert_reads "$Q/jobs/x/JobPrio" 12
}

test_command_is_all_that_one_open_wrote() {
    mount_tree
    mkdir "$Q/jobs/x"
    cd "$Q/jobs/x"
    writes command 'echo a\nec' 'ho b\n' 'echo c' >/dev/null
    echo 'echo d' >>./command
    assert_reads command $'echo a\necho b\necho c\necho d'
    echo 'echo a' >./command
    assert_reads command 'echo a'
    sed -i s/a/z/ command
    echo submit >ctl
    assert_ends x completed
    assert_reads stdout z
}

test_a_copy_of_env_keeps_odd_values() {
    mount_tree
    local odd=(PATH=/usr/bin:/bin A=$'one\ntwo\n' B='one\ntwo' C=$'\xff\t\r' D=$'x\nE=y' F=' \x41 ')
    env -i "${odd[@]}" mkdir "$Q/jobs/x"
    cat "$Q/jobs/x/env" >copy
    cat copy >"$Q/jobs/x/env"
    cmp copy "$Q/jobs/x/env"
    { echo NEW=1 && cat copy; } >"$Q/jobs/x/env"
    echo 'printenv -0 A B C D F NEW' >"$Q/jobs/x/command"
    echo submit >"$Q/jobs/x/ctl"
    assert_ends x completed
    env -i "${odd[@]}" NEW=1 printenv -0 A B C D F NEW | cmp - "$Q/jobs/x/stdout"
}

test_env_is_replaced_or_added_to() {
    mount_tree
    mkdir "$Q/jobs/x"
    cd "$Q/jobs/x"
    env -i A=$'one\ntwo' B=old /usr/bin/env -0 >./env
    echo B=new >>./env
    printf 'C=3' >>./env
    sed -i s/C=3/C=4/ env
    assert_has env '^A=one\\ntwo$'
    assert_lacks env '^(JOBFS=|B=old)'
    assert_refused EINVAL env 'no equals sign'
    # shellcheck disable=SC2016
    echo 'echo "$A $B $C"' >./command
    echo submit >ctl
    assert_ends x completed
    assert_reads stdout $'one\ntwo new 4'
}
