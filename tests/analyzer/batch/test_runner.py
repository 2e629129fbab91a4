"""Worker processes and a real Dask cluster give what one process gives, whatever happens to a worker."""

import os
import shutil
from dataclasses import replace

import pytest

from analyzer import ConstelError
from analyzer.batch import runner
from analyzer.batch.job import Plan, make_jobs
from analyzer.files.discovery import find_groups


class Fatal:
    """Ends the process that receives it, as a crash in a library would."""

    def __reduce__(self):
        return os._exit, (1,)


def rows(results):
    return [outcome.row for _, outcomes in results for outcome in outcomes]


def test_processes_agree_with_one_and_outlive_a_crash(archive):
    jobs = make_jobs(find_groups(["week"]), Plan({"symbol_rate_hz": 32e9}))
    alone = rows(runner.run(jobs))
    assert {row["format"] for row in alone} == {"QPSK"}
    *good, bad = rows(runner.run([*jobs[:-1], replace(jobs[-1], done=Fatal())], workers=2))
    assert good == alone[:-1]
    assert (bad["source"], bad["status"]) == (alone[-1]["source"], "error")


def test_a_cluster_agrees_with_one_process_though_a_worker_is_killed(archive):
    distributed = pytest.importorskip("distributed", reason="Dask is in the cluster extra")
    import psutil

    for copy in range(6):
        shutil.copytree(archive, archive.parent / f"weeks/{copy}")
    jobs = make_jobs(find_groups(["weeks"]), Plan())
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **loopback) as cluster:
        results = runner.run(jobs, scheduler=cluster.scheduler_address)
        first = rows([next(results)])
        victim = psutil.Process(cluster.workers[0].pid)
        victim.kill()
        rest = rows(results)  # the last jobs are not even submitted until after the kill
    assert not victim.is_running()
    assert first + rest == rows(runner.run(jobs))


def test_an_absent_scheduler_is_one_line(archive, monkeypatch):
    pytest.importorskip("distributed", reason="Dask is in the cluster extra")
    import socket

    monkeypatch.setattr(runner, "_CONNECT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ConstelError, match="cannot reach a Dask scheduler"):
            rows(runner.run(make_jobs(find_groups(["week"]), Plan()), scheduler=address))
