# shellcheck shell=bash
# A script's directives are warned of while there is still time to act.
. tests/lib.sh

test_directives_are_warned_of_while_the_script_runs() {
    mount_tree
    printf '%s\n' '#!/bin/sh' '#SBATCH --mem=8G' 'gate never' >job.sh
    chmod +x job.sh
    submit ./job.sh
    eventually has "$Q/jobs/1.0/why" 'Warning: ./job.sh: .*#SBATCH'
    assert_reads "$Q/jobs/1.0/state" running
    echo hold >"$Q/jobs/1.0/ctl"
    assert_ends 1.0 held
    assert_has "$Q/jobs/1.0/RunWarning" '#SBATCH'
}
