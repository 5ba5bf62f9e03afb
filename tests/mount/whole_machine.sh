# shellcheck shell=bash
# A job that takes every slot is judged by what it would get.
. tests/lib.sh

test_a_start_that_caps_requests_refuses_the_whole_machine() {
    mount_tree
    for cap in 'TARGET.RequestMemory <= 500' 'RequestCpus < 3'; do
        put "$Q/slots/slot1/Start" "$cap"
        whole=$(submit 'RequestMemory=100 RequiresWholeMachine=true true')
        assert_ends "$(submit 'RequestMemory=100 true')" completed
        assert_reads "$Q/jobs/$whole/state" idle
        assert_has "$Q/jobs/$whole/why" 'Request(Memory = 2048|Cpus = 4)'
        put "$Q/slots/slot1/Start" "$cap || TARGET.RequiresWholeMachine"
        assert_ends "$whole" completed
    done
}
