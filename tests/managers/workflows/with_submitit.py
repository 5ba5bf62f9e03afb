import subprocess

import submitit
import tasks


class Resumable(submitit.helpers.Checkpointable):
    has_begun = False

    def __call__(self):
        if not self.has_begun:
            self.has_begun = True
            tasks.stuck("resume")
        return "resumed"


def executor(name, **more):
    it = submitit.AutoExecutor(folder="logs")
    it.update_parameters(name=name, timeout_min=20, mem_gb=0.5, slurm_partition="learn", **more)
    return it


def final_state(job):
    tasks.wait_until(lambda: job.get_info()["State"] not in ("PENDING", "RUNNING"))
    return job.state.split()[0]


print(executor("square").cluster)
squares = executor("square", slurm_array_parallelism=2).map_array(tasks.square, [1, 2, 3])
ranks = executor("ranks", tasks_per_node=2).submit(lambda: submitit.JobEnvironment().global_rank)
broken = executor("broken").submit(tasks.broken)
stuck = executor("stuck").submit(tasks.stuck)
resume = executor("resume").submit(Resumable())

print([job.result() for job in squares])
print(ranks.results())
print(type(broken.exception()).__name__, final_state(broken))

tasks.wait_for_gate()
stuck.cancel()
print(final_state(stuck))

# The warning of a time limit: the task saves itself, and requeues its job.
tasks.wait_for_gate("resume")
subprocess.run(["scancel", resume.job_id, "--signal", "USR2"], check=True)
print(resume.result())
