# shellcheck shell=bash
# `reload`, where flags of `jobfs mount` stand against the file.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

test_a_flag_that_overrides_the_file_is_named() {
    configure <<<'machine = { cpus = 2; memory = "1G"; };'
    mount_tree --cpus 2 --memory 1G
    put "$Q/ctl" reload
    assert_reads "$Q/error" ""
    configure <<<'machine = { cpus = 3; memory = "2G"; };'
    put "$Q/ctl" reload
    assert_eq "$(status_of cpus)" 2
    assert_has "$Q/error" "^warning reload: .*--cpus keeps machine.cpus at 2, not the file's 3"
    assert_has "$Q/error" "--memory keeps machine.memory at 1024 MiB, not the file's 2048 MiB"
    assert_has "$STATE/daemon.log" '--cpus keeps'
    configure </dev/null
    put "$Q/ctl" reload
    assert_reads "$Q/error" ""
}

test_a_file_that_is_slow_to_read_holds_up_nobody_else() {
    configure <<<'machine = { cpus = 2; memory = "1G"; };'
    mount_tree
    configure <<<'machine = { cpus = 3; memory = "1G"; };'
    # An open waits for the holder of a lease.
    python3 -c 'import fcntl, os, signal, sys, time
signal.signal(signal.SIGIO, lambda *_: open("opening", "w"))
fcntl.fcntl(os.open(sys.argv[1], os.O_WRONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
open("leased", "w")
time.sleep(60)' "$SCRATCH/jobfs.conf" &
    local holder=$! writer
    eventually test -e leased
    put "$Q/ctl" reload &
    writer=$!
    eventually test -e opening
    assert_ends "$(submit true)" completed
    assert_refused EBUSY "$Q/ctl" reload
    assert_eq "$(status_of cpus)" 2
    kill $holder
    wait $writer
    assert_eq "$(status_of cpus)" 3
}
