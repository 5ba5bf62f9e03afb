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
