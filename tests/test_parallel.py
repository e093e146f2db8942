"""The same sets from threads, processes and a real Dask cluster."""

import os
import signal

import joblib
import numpy as np
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

import teachset
from cases import data
from teachset.parallel import run

X, Y = data("moons")
MODEL = SVC(C=10).fit(X, Y)
TEACHER = teachset.Optimize(max_iter=60, restarts=2)
SIZES = [4, 6, 8, 10]


def build(**options):
    return teachset.curve(MODEL, X, SIZES, teacher=TEACHER, **options)


@pytest.fixture(scope="module")
def local():
    return build(n_jobs=1)


def assert_same(found, wanted):
    for first, second in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(first.X, second.X)
        assert first.report == second.report


def blas_threads(_):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_workers_get_one_blas_thread_and_the_callers_are_restored():
    before = blas_threads(None)
    assert list(run(blas_threads, range(4), 2, threads=True)) == [1] * 4
    assert blas_threads(None) == before


def test_processes_give_the_same_sets(local):
    assert_same(build(n_jobs=2), local)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with pytest.MonkeyPatch.context() as patch:
        # Dask finds its own address by opening a socket toward a public one.
        patch.setattr(distributed.utils, "_get_ip", lambda *args, **kwargs: "127.0.0.1")
        stub = "import distributed.utils as u\nu._get_ip = lambda *args, **kwargs: '127.0.0.1'"
        with (
            distributed.LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address=None,
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                preload=[stub],
                silence_logs=60,
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client


def test_a_cluster_gives_the_same_sets(client, local):
    with joblib.parallel_config(backend="dask"):
        assert_same(build(), local)
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0


def test_the_command_runs_on_a_cluster(client, tmp_path):
    from click.testing import CliRunner

    from teachset.cli import main

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    options = f"--size 6 --max-iter 30 --restarts 2 --scheduler {client.scheduler.address}"
    result = CliRunner().invoke(
        main, ["teach", "moons", *options.split(), "-o", str(tmp_path / "set")]
    )
    assert result.exit_code == 0, result.output
    assert executed() > before


def test_a_cluster_finishes_when_a_worker_is_killed(client, local):
    victim, killed = next(iter(client.run(os.getpid).values())), []

    def kill_part_way(step):
        if step.stage == "building sets" and step.done == 1 and not killed:
            os.kill(victim, signal.SIGKILL)
            killed.append(step.total - step.done)

    with joblib.parallel_config(backend="dask"):
        assert_same(build(progress=kill_part_way), local)
    assert killed == [7]
