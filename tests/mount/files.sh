# shellcheck shell=bash
# A job's files, read and edited with everyday tools.
. tests/lib.sh

draft() {
    mount_tree
    mkdir "$Q/jobs/x"
    cd "$Q/jobs/x" || exit
    echo 100 >RequestMemory
}

test_bad_text_fails_in_every_shell() {
    draft
    for shell in bash dash "busybox sh"; do
        # shellcheck disable=SC2086 # the last is two words
        assert_fails $shell -c "echo 'bad(' > RequestMemory"
        assert_reads RequestMemory 100
    done
    assert_has "$Q/error" '^file +jobs/x/RequestMemory$'
    assert_has "$Q/error" '^text +bad\($'
    assert_has "$Q/error" '^cause .'
    assert_refused EACCES MemoryUsage 5
    assert_refused EACCES why because
    assert_fails sh -c "printf '1\\0002' >RequestMemory"
    assert_refused EFBIG +Long "$(printf '%0130000d' 1)"
}

test_each_write_is_whole() {
    draft
    printf 2G >RequestMemory
    assert_reads RequestMemory 2048
    : >RequestMemory
    truncate -s 0 RequestMemory
    assert_reads RequestMemory 2048
    { echo 1 && echo 300; } >>RequestMemory
    assert_reads RequestMemory 300
    long=$(printf 'x%.0s' {1..9000})y
    echo "$long" >+Long
    assert_reads +Long "$long"
}

test_other_spellings_resolve() {
    draft
    echo 200 >request_memory
    assert_reads REQUESTMEMORY 200
    assert_refused ENOENT RequestMemroy 5
    assert_has "$Q/error" '^cure .*RequestMemory'
    [ ! -e RequestMemroy ]
    assert_refused ENOENT ctrl hold
    assert_has "$Q/error" '^cure +did you mean ctl\?$'
    assert_refused ENOENT State held
    assert_has "$Q/error" '^cure +did you mean state\?$'
}

test_custom_attributes() {
    draft
    echo 00501 >+Zip
    touch +Empty
    assert_reads +Zip 00501
    assert_eq "$(echo +*)" "+Empty +Zip"
    assert_has ad '^Zip = "00501"$'
    rm +Zip +Empty
    assert_eq "$(echo +*)" "+*"
}

test_every_reader_gets_the_same_bytes() {
    mount_tree
    assert_ends "$(submit true)" completed
    for file in "$Q"/jobs/1.0/{state,RequestMemory,ad,log,env} "$Q"/{help,history}; do
        cat "$file" >wanted
        [ -s wanted ]
        busybox cat "$file" >got
        cmp got wanted
        cp -f "$file" copy
        cmp copy wanted
        busybox cp -f "$file" copy
        cmp copy wanted
        dd if="$file" bs=7 status=none | cmp - wanted
        python3 -c 'import shutil, sys; shutil.copyfile(sys.argv[1], "got")' "$file"
        cmp got wanted
        assert_eq "$(wc -c <"$file") $(busybox wc -c <"$file")" "$(wc -c <wanted) $(wc -c <wanted)"
        for tail in tail "busybox tail"; do
            assert_eq "$($tail -n 1 "$file") $($tail -c 3 "$file")" "$(tail -n 1 wanted) $(tail -c 3 wanted)"
        done
        [ "$file" != "$Q/history" ] || continue
        assert_eq "$(stat -c %s "$file")" "$(wc -c <wanted)"
        python3 -c 'import os
while os.sendfile(1, 0, None, 65536): pass' <"$file" >got
        cmp got wanted
    done
}

# busybox reads with sendfile(), and cp and cat within one filesystem with copy_file_range().
test_no_tool_reads_a_stale_size() {
    draft
    mkdir ../y
    echo 2G >RequestMemory
    assert_eq "$(busybox cat RequestMemory)" 2048
    assert_refused EINVAL RequestMemory bad
    assert_eq "$(busybox cat RequestMemory)" 2048
    echo 4G >RequestMemory
    cp RequestMemory ../y/RequestMemory
    assert_reads ../y/RequestMemory 4096
    echo 1G >RequestMemory
    cat RequestMemory >../y/RequestMemory
    assert_reads ../y/RequestMemory 1024
    echo true >./command
    ls -l state >/dev/null
    echo submit >ctl
    assert_eq "$(busybox cat "$Q/wait/x" state | xargs)" "completed completed"
    assert_eq "$(busybox cat "$Q/clone")" 3.0
    assert_eq "$(busybox cat "$Q/status" | grep '^completed')" "completed 1"
}

test_a_read_is_not_torn() {
    draft
    exec 3<RequestMemory
    assert_eq "$(dd bs=1 count=1 status=none <&3)" 1
    echo 2345 >RequestMemory
    assert_eq "$(cat <&3)" 00
}

test_tail_follows_a_log() {
    mount_tree
    submit 'gate a' >/dev/null
    await 1.0 running
    tail -n +1 -s 0.05 -f "$Q/jobs/1.0/log" >followed &
    at_exit kill $!
    eventually has followed '^001 '
    open_gate a
    assert_ends 1.0 completed
    assert_has "$Q/jobs/1.0/log" '^005 '
    eventually cmp -s followed "$Q/jobs/1.0/log"
}

test_editors_make_one_checked_edit() {
    draft
    before=$(ls -A)
    sed -i s/100/200/ RequestMemory
    assert_reads RequestMemory 200
    assert_fails sed -i 's/200/bad(/' RequestMemory
    assert_reads RequestMemory 200
    for copy in auto no yes; do
        vim -u NONE -N -i NONE -es -c "set backupcopy=$copy writebackup" -c 'normal A0' -c wq \
            RequestMemory
    done
    assert_reads RequestMemory 200000
    echo 300 >x.tmp
    assert_reads RequestMemory 200000
    mv x.tmp y.tmp
    mv y.tmp RequestMemory
    assert_reads RequestMemory 300
    echo 400 | tee RequestMemory >/dev/null
    assert_reads RequestMemory 400
    echo 500 >"$WORK/value"
    cp -p "$WORK/value" RequestMemory
    assert_reads RequestMemory 500
    sed -i 's/^RequestMemory = .*/RequestMemory = 600/' ad
    assert_reads RequestMemory 600
    assert_eq "$(ls -A)" "$before"
}

test_editing_a_running_job() {
    mount_tree
    submit 'RequestMemory=100 gate a' >/dev/null
    await 1.0 running
    sed -i s/100/200/ "$Q/jobs/1.0/RequestMemory"
    # vim does not save over a file whose time has moved, so a change elsewhere must not move it.
    vim -u NONE -N -i NONE -es -c 's/2/3/' -c "call writefile([5], '$Q/jobs/1.0/JobPrio')" -c wq \
        "$Q/jobs/1.0/RequestMemory"
    assert_reads "$Q/jobs/1.0/JobPrio" 5
    assert_reads "$Q/jobs/1.0/MemoryProvisioned" 300
}

test_a_files_time_moves_with_its_text() {
    mount_tree
    submit 'gate a' >/dev/null
    for file in "$Q/jobs/1.0/JobPrio" "$Q/slots/slot1/Rank"; do
        before=$(stat -c %y "$file")
        echo "$file" >"$Q/jobs/1.0/+Other"
        assert_eq "$(stat -c %y "$file")" "$before"
        echo 7 >"$file"
        [ "$(stat -c %y "$file")" != "$before" ] || fail "$file kept its time"
    done
}

test_writing_back_changes_nothing() {
    mount_tree
    env -i PATH=/usr/bin:/bin mkdir "$Q/jobs/x"
    cd "$Q/jobs/x" || exit
    printf 'true\necho two\n' >./command
    printf 'A=one\ntwo\0' >>./env
    echo submit >ctl
    assert_ends x completed
    before=$(cat ad env command)
    for file in state command ad env [A-Z]*; do
        cat "$file" >"$WORK/text"
        cat "$WORK/text" >"$file" || fail "$file: $(cat "$Q/error")"
    done
    for file in command ad env; do
        text=$(cat "$file")
        echo "$text" >"$file" || fail "$file, by lines: $(cat "$Q/error")"
    done
    assert_eq "$(cat ad env command)" "$before"
}

test_scratch_files_are_limited() {
    draft
    touch {1..64}.tmp
    assert_refused EDQUOT 65.tmp x
    assert_fails dd if=/dev/zero of=1.tmp bs=1M count=3
    cd ..
    rmdir x
    mkdir y
    touch y/1.tmp
}

test_poll_wakes_on_a_change() {
    mount_tree
    submit 'gate a' >/dev/null
    await 1.0 running
    python3 - "$Q/jobs/1.0/state" <<'END'
import os, select, sys
state = os.open(sys.argv[1], os.O_RDONLY)
assert os.read(state, 100) == b"running\n"
changes = select.poll()
changes.register(state, select.POLLPRI)
assert not changes.poll(0)
open("a.open", "w").close()
assert changes.poll(60000)
assert os.pread(state, 100, 0) == b"completed\n"
assert not changes.poll(0)
END
    # busybox polls before each byte that it reads.
    # shellcheck disable=SC2016
    assert_eq "$(timeout 60 busybox sh -c 'while read -r s; do echo $s; done' \
        <"$Q/jobs/1.0/state")" completed
}

# An open that finds the size changed is repeated by the kernel, but only once.
test_opens_never_fail_while_the_size_changes() {
    draft
    while echo 1 >RequestMemory && echo 1000 >RequestMemory && [ ! -e "$WORK/stop" ]; do :; done &
    python3 - <<'END'
from concurrent.futures import ThreadPoolExecutor
with open("RequestMemory") as kept, ThreadPoolExecutor(4) as threads:
    paths = ["RequestMemory", f"/proc/self/fd/{kept.fileno()}"] * 50
    assert set(threads.map(lambda path: open(path).read(), paths)) <= {"1\n", "100\n", "1000\n"}
END
    touch "$WORK/stop"
    wait $!
    put "$Q/ctl" 'set RequestMemory=123456 x'
    eventually sends RequestMemory 123456
}

sends() { [ "$(python3 -c 'import os; os.sendfile(1, 0, None, 99)' <"$1")" = "$2" ]; }
