# shellcheck shell=bash
# Some notes are stored only for a moment, so none of the kept stores has them.
. tests/lib.sh

test_every_note_of_the_first_release_keeps_its_name() {
    local name
    cat "$ROOT"/{sched/core/notes.h,exec/transfer.h,exec/pool/pool.h} >declared
    for name in ActionChosen AddressLimit AutoReleases Batch Configured. DagAborter DagBusy \
        DagCut DagDepth DagExit DagForce DagHalting DagMode DagRequest DagRerun DagRescue \
        DagRescueProblem DagStage DagVersion DagWarnings Draining EnteredUs Evictions ForMemory \
        Forgetting Guessed LogProblem LowerBound NameFrom NotBeforeUs ParentSlot PausedAt \
        Pinned PoolCustom PoolHeld PoolHopeless PoolProcess PoolReason PoolRefused PoolRelease \
        PoolRequest Preemptions ReleasedStart RequestGiven Reruns Reserved ReservedSlot Slot \
        StartedUs Stopping Unwritten Waiting Whole Writer; do
        grep -qF "\".$name\"" declared || fail "no note is called .$name"
    done
}
