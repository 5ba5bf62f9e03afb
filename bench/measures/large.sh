# shellcheck shell=bash
# Queueing, listing and restarting with 100,000 jobs, beside HTCondor.
. "$ROOT/bench/steps.sh"

our_condor_q() { JOBFS=$Q "$BUILD/compat/condor_q" "$@"; }

round() {
    queue_list_restart "$LARGE"
    sample nobatch seconds our_condor_q -nobatch
    assert_lines "$LARGE" ' true '
    sample columns seconds our_condor_q -af ClusterId ProcId JobStatus RequestMemory
    assert_lines "$LARGE" '^1 '
    sample batch seconds our_condor_q
    assert_lines 1 "^Total for all users: $LARGE jobs"
    keep_store "$LARGE"
}

rounds 3 round
peer HTCondor large "$LARGE" >htcondor
while read -r step time; do sample "their-$step" echo "$time"; done <htcondor
ask Slurm array "$LARGE"

compare "queue $LARGE jobs from one submit file" ' s' "queue-$LARGE" HTCondor their-queue '<= 0.1'
compare '' ' s' "queue-$LARGE" 'Slurm, as one array' Slurm
compare "list them: \`cat queue\`" ' s' "table-$LARGE" "\`condor_q -nobatch\`" their-list '<= 0.1'
compare "\`ls jobs\`" ' s' "ls-$LARGE" "\`condor_q -nobatch\`" their-list '<= 0.1'
compare "\`cat queue.json\`, every attribute" ' s' "json-$LARGE" "\`condor_q -nobatch\`" their-list '<= 0.1'
compare "our \`condor_q -nobatch\`" ' s' nobatch "HTCondor's" their-list '<= 0.1'
compare "our \`condor_q -af\`, four attributes" ' s' columns "HTCondor's" their-columns '<= 0.1'
compare "our \`condor_q\`, a line for each batch" ' s' batch "HTCondor's" their-batch '<= 0.1'
compare 'restart with them' ' s' "restart-$LARGE" HTCondor their-restart '<= 0.1'
