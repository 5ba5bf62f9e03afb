# shellcheck shell=bash
# Real programs that drive HTCondor through its commands.
. tests/compat-lib.sh

need_clients() {
    [ -x "${CLIENTS_PREFIX:-}/bin/python" ] ||
        skip "needs pycondor and Parsl: CLIENTS_PREFIX=\$(scripts/install-htcondor-clients)"
    PATH=$PATH:$CLIENTS_PREFIX/bin
}

test_pycondor_runs_a_dag() {
    need_clients
    mount_tree
    timeout "$DEADLINE" "$CLIENTS_PREFIX/bin/python" - <<'END'
from pycondor import Dagman, Job
dag = Dagman("flow", submit=".")
first = Job("first", "/bin/mkdir", arguments="made", submit=".", dag=dag)
second = Job("second", "/bin/ls", arguments="-d made", submit=".", output=".", dag=dag)
first.add_child(second)
dag.build_submit(fancyname=False, submit_options="-maxidle 5")
END
    assert_ends 1.0 completed
    assert_reads second.output made
}

test_parsl_submits_follows_and_cancels() {
    need_clients
    mount_tree
    timeout "$DEADLINE" "$CLIENTS_PREFIX/bin/python" - >said <<'END'
import os, time
from parsl.providers import CondorProvider
provider = CondorProvider(environment={"PATH": os.environ["PATH"]})
provider.script_dir = os.getcwd()
job = provider.submit(f"gate {os.getcwd()}/never", 1)
while provider.status([job])[0].state.name != "RUNNING":
    time.sleep(0.05)
print(job, provider.cancel([job]), provider.status([job])[0].state.name)
END
    assert_has said '^1\.0 \[True\] (CANCELLED|COMPLETED)$'
    assert_ends 1.0 removed
}
