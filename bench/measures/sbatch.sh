# shellcheck shell=bash
# Short jobs as a workflow manager submits them, with an sbatch for each, until the last has ended.

count=$(scaled 200)

submit_and_finish() {
    times_over "$count" "$BUILD/slurm/sbatch" --mem=32 --output=/dev/null --wrap=/bin/true
    wait_for_all
}

round() {
    new_tree sbatch
    JOBFS=$Q sample sbatch per_second "$count" submit_and_finish
    assert_lines "$count" '^completed$'
    drop_tree
}

rounds 5 round
ask Slurm one_by_one "$count"

compare "$count short jobs, each through our \`sbatch\`" /s sbatch Slurm Slurm '>= 50'
