# shellcheck shell=bash
# Compares the commands with HTCondor's own, which read the same ads from files.
. tests/compat-lib.sh
. tests/mount/eventlog.sh # for need_htcondor

# assert_alike TOOL FLAG FILE ARGUMENT...: the real TOOL gets its ads through FLAG FILE
assert_alike() {
    local varying='/^-- /d; /^Total for all/d; /^Total for query/s/ *$//'
    # The widths of this one table follow its contents by rules of HTCondor's own.
    [ "${4:-}" != -batch ] || varying+='; s/  */ /g'
    "$1" "${@:4}" | sed "$varying" >ours
    timeout "$DEADLINE" "$HTCONDOR_PREFIX/bin/$1" "${@:2}" | sed "$varying" >theirs
    if [ ! -s ours ] || ! diff ours theirs; then fail "differs: $*"; fi
}

test_condor_q() {
    local flags
    need_htcondor
    mount_tree
    queue_held 3 'arguments = a b' '+Third = 1.0 / 3' '+TotalSubmitProcs = 3'
    queue_held 1 'batch_name = named' 'hold = false' 'requirements = false' '+TotalSubmitProcs = 1'
    condor_q -long >ads
    for flags in -batch -hold -idle -totals '-af Cmd Third Nope' '-af:jh Cmd ProcId' '-af:lng Cmd Third' \
        '-af:t, Cmd ProcId' '-af:jln Cmd ProcId' '-af:g,V Cmd Owner' '-af:n, Cmd Owner' '-af:tg Cmd Owner' \
        '1.1 2 -af:j Owner' \
        '-format %05.2f Third -format %s\n Cmd' '-json -attributes Cmd,ProcId' \
        '-long -attributes Cmd,ProcId'; do
        # shellcheck disable=SC2086 # several words
        assert_alike condor_q -jobads ads $flags
    done
}

test_condor_history() {
    need_htcondor
    mount_tree
    queue_held 2 'hold = false' 'arguments = a b'
    assert_ends 1 $'completed\ncompleted'
    condor_history -forwards -long | sed 's/^$/*** end/' >ads
    assert_alike condor_history -file ads
    assert_alike condor_history -file ads -limit 1 -af:j ExitCode
    assert_alike condor_history -file ads 7 -json
}

test_condor_status() {
    need_htcondor
    mount_tree
    submit 'gate go' >/dev/null
    await 1.0 running
    condor_status -long >ads
    assert_alike condor_status -ads ads -total
    assert_alike condor_status -ads ads -af:h Name State Memory
}
