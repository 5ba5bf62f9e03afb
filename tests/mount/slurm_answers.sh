# shellcheck shell=bash
# Our Slurm commands, against what the real ones answered. `make check-slurm-answers` asks them again.
. tests/lib.sh

test_the_real_answers() {
    mount_tree --cpus 8
    mkdir got
    PATH=$BUILD/slurm:$PATH timeout $((DEADLINE * 3)) "$ROOT/tests/slurm/ask" got
    diff -ru "$ROOT/tests/slurm/answers" got
}
