import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider

import tasks

provider = SlurmProvider(
    partition="normal", mem_per_node=1, exclusive=False, walltime="00:20:00", launcher=SrunLauncher()
)
executor = HighThroughputExecutor(
    label="squares",
    address="127.0.0.1",
    max_workers_per_node=1,
    heartbeat_period=2,
    heartbeat_threshold=20,
    provider=provider,
)

with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=1)):
    squares = [parsl.python_app(tasks.square)(number) for number in (1, 2, 3)]
    print(sum(future.result() for future in squares))
    print(type(parsl.python_app(tasks.broken)().exception()).__name__)

    stuck = parsl.python_app(tasks.stuck)()
    tasks.wait_for_gate()
    jobs = list(provider.resources)
    print(provider.status(jobs)[0].state.name)
    provider.cancel(jobs)
    print(type(stuck.exception()).__name__)
