# shellcheck shell=bash
# That the benchmark runs, on a few jobs. Whether it meets a target is no matter here.
. tests/lib.sh

test_the_benchmark_prints_its_table() {
    status=0
    TEST_TMPDIR=$WORK SIZE=1 ROUNDS=1 PEERS='' "$ROOT/bench/run" throughput large >table || status=$?
    assert_has table '^\| 15 .* from a submit file \| [0-9.]+/s \| xargs -P2 \| [0-9.]+/s \| [0-9.]+ \| .* 0.65 \| (met|MISSED) \|$'
    assert_has table '\| HTCondor \| absent \| .* \| not measured \|$'
    assert_lacks table FAILED
    assert_eq $status "$(grep -c -m 1 MISSED table)"
    assert_eq "$(ls)" table
    assert_fails "$ROOT/bench/run" nonesuch
}
