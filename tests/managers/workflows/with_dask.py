from dask_jobqueue import SLURMCluster
from distributed import Client

import tasks

with SLURMCluster(
    cores=1,
    memory="1GB",
    queue="normal",
    account="lab",
    walltime="00:20:00",
    log_directory="logs",
    scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
) as cluster, Client(cluster) as client:
    cluster.scale(jobs=1)
    print(client.submit(sum, client.map(tasks.square, [1, 2, 3])).result())
    print(type(client.submit(tasks.broken).exception()).__name__)

    stuck = client.submit(tasks.stuck)
    tasks.wait_for_gate()
    stuck.cancel()
    print(stuck.status)
