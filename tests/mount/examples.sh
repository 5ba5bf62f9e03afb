# shellcheck shell=bash
# The README's example and the scripts of examples/.
. tests/lib.sh

test_the_readme_example() {
    mkdir q
    seq 5000000 -1 1 >big.txt
    at_exit jobfs unmount "$WORK/q"
    sed -n '/^jobfs mount ~\/q/,/^```/p' "$ROOT/README.md" | sed '$d' >example.sh
    HOME=$WORK timeout "$DEADLINE" bash -e example.sh >output

    assert_eq "$(head -n 1 output)" held
    assert_has output 'more than the 100 MiB it requested'
    assert_eq "$(tail -n 2 output | head -n 1)" completed
    assert_between "$(tail -n 1 output)" 101 1100
    sort -c sorted.txt
}

test_the_demo_plays_and_cleans_up() {
    TMPDIR=$WORK timeout 200 "$ROOT/examples/demo.sh" >"$SCRATCH/shown" 2>&1
    assert_has "$SCRATCH/shown" '^5000000 sorted.txt'
    assert_has "$SCRATCH/shown" 'did you mean RequestMemory'
    assert_has "$SCRATCH/shown" '^400000000$'
    assert_has "$SCRATCH/shown" '^raising cc to'
    assert_eq "$(grep -cE '^[0-9]+\.0 .* completed ' "$SCRATCH/shown")" 3
    assert_eq "$(ls)" ""
    assert_lacks /proc/mounts "$WORK"
}

test_the_watcher_raises_jobs_held_for_memory_alone() {
    mount_tree
    early=$(submit 'RequestMemory=20 hog 60 0.5')
    assert_ends "$early" held
    "$ROOT/examples/raise-on-hold.sh" "$Q" >raised &
    at_exit kill $!

    by_hand=$(submit 'gate never')
    echo hold >"$Q/jobs/$by_hand/ctl"
    late=$(submit 'RequestMemory=20 hog 100 0.5')
    await "$early" completed
    await "$late" completed
    assert_reads "$Q/jobs/$by_hand/state" held
    assert_has raised "raising $late to"
}

test_draft() {
    mount_tree
    assert_eq "$("$ROOT/examples/draft.sh" "$Q")" $'completed\nhello from job 1.0'
    assert_eq "$(ls "$Q/jobs")" ""
}

test_fan_out() {
    mount_tree
    echo a >"it's a.txt"
    echo b >b.txt
    assert_eq "$("$ROOT/examples/fan-out.sh" "$Q" ./*.txt)" $'completed\nb.txt.gz\nit\'s a.txt.gz'
}
