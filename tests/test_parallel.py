"""The same sets from threads, processes and a real Dask cluster."""

import os
import signal
import threading
from functools import partial
from operator import call, truediv

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_info, threadpool_limits

import teachset
from cases import data
from teachset._util.parallel import one_blas_thread, run, thread_map
from teachset.models import read
from teachset.teachers.builders import LastResult, Run
from teachset.teaching.request import read_request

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


def test_overlapping_calls_restore_the_callers_blas_threads():
    with threadpool_limits(2, user_api="blas"):
        before, first, second = blas_threads(None), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads(None) == 1
        second.__exit__(None, None, None)
        assert blas_threads(None) == before


def check_back_end(threads=False):
    """The caller's configuration arrives, and the work's own error comes back as it is."""
    with sklearn.config_context(transform_output="pandas"):
        configs = list(run(call, [sklearn.get_config] * 3, 2, threads=threads))
    assert [config["transform_output"] for config in configs] == ["pandas"] * 3
    with pytest.raises(ZeroDivisionError):
        list(run(partial(truediv, 1), [1, 0, 2], 2, threads=threads))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.filterwarnings("ignore:.*tasks .*(cancelled|not used):UserWarning")
@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
@pytest.mark.slow
def test_every_back_end_gets_the_configuration(backend, threads):
    with joblib.parallel_config(backend=backend):
        check_back_end(threads)


def test_threads_get_the_configuration_of_each_call():
    with thread_map(2) as mapper:
        for memory in (7, 9):
            with sklearn.config_context(working_memory=memory):
                [config] = mapper(call, [sklearn.get_config])
            assert config["working_memory"] == memory


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.slow
def test_the_multiprocessing_back_end_gives_the_same_sets_and_is_named_when_it_fails(local):
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert_same(build(), local)
        with pytest.raises(teachset.TeachingError, match=r"back end, multiprocessing, .*pickle"):
            list(run(str, [threading.Lock()] * 2, 2))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_killed_worker_of_the_multiprocessing_back_end_gets_a_clear_error():
    failure = pytest.raises(teachset.TeachingError, match=r"multiprocessing, failed .*n_jobs=1")
    with joblib.parallel_config(backend="multiprocessing"), failure:
        list(run(call, [int, partial(os._exit, 1)], 2))


def test_a_build_that_is_interrupted_by_another_gives_the_same_set():
    """As on threads, but with the other build started at every step, so that no race is lucky."""
    rows, values = data("wave", 150)
    model = SVR(gamma=0.3, C=0.3).fit(rows, values)
    job = read_request(model, rows, n_jobs=1).job(read(model))
    builder, found = teachset.Select()._builder(job), []

    def build(size, tell=lambda *step: None):
        return list(builder.build(Run(size, job.rng(3), progress=tell)).draft.indices)

    alone = build(5), build(8)
    assert (
        build(8, lambda done, total: found.append(build(5) if done == 4 else alone[0])) == alone[1]
    )
    assert found == [alone[0]] * len(found)


def test_a_shared_result_stays_its_callers_own_when_another_replaces_it():
    cache = LastResult()
    assert cache.get(1, lambda: cache.get(2, lambda: "second") and "first") == "first"
    assert cache.get(1, list) == "first"
    assert cache.get(2, lambda: "again") == "again"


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


@pytest.mark.slow
def test_a_cluster_gives_the_same_sets(client, local):
    with joblib.parallel_config(backend="dask"):
        assert_same(build(), local)
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0


def test_a_cluster_gets_the_configuration(client):
    with joblib.parallel_config(backend="dask"):
        check_back_end()


class Unreadable:
    def __reduce__(self):
        return __import__, ("a_module_that_workers_lack",)


@pytest.mark.parametrize(
    ("item", "cause"), [(Unreadable(), "a_module_that_workers_lack"), (threading.Lock(), "pickle")]
)
def test_a_task_that_cannot_travel_gets_a_clear_error(client, item, cause):
    with joblib.parallel_config(backend="dask"):
        with pytest.raises(teachset.TeachingError, match=f"back end, dask, failed .*{cause}"):
            list(run(str, [1, item], 2))
        assert list(run(str, [1, 2], 2)) == ["1", "2"]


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


@pytest.mark.slow
def test_the_command_condenses_files_on_a_cluster(client, tmp_path, monkeypatch):
    from click.testing import CliRunner

    from condensed import fit, gap, table
    from teachset.cli import main

    monkeypatch.chdir(tmp_path)
    X, y = table(1200)
    for k in range(4):
        X.assign(label=y)[k::4].to_csv(f"{k}.csv", index=False)
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    options = f"--fit logistic --size 40 -o set --scheduler {client.scheduler.address}"
    result = CliRunner().invoke(main, f"condense 0.csv 1.csv 2.csv 3.csv {options}".split())
    assert result.exit_code == 0, result.output
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(after.values()) >= sum(before.values()) + 8
    lesson = teachset.load("set")
    assert gap(lesson.fit(), fit(lesson.learner(), (X, y)), X) < 0.02
    assert (tmp_path / "set" / "report.html").exists()


@pytest.mark.slow
def test_a_cluster_finishes_when_a_worker_is_killed(client, local):
    victim, killed = next(iter(client.run(os.getpid).values())), []

    def kill_part_way(step):
        if step.stage == "building sets" and step.done == 1 and not killed:
            os.kill(victim, signal.SIGKILL)
            killed.append(step.total - step.done)

    with joblib.parallel_config(backend="dask"):
        assert_same(build(progress=kill_part_way), local)
    assert killed == [7]


def test_a_task_that_keeps_killing_its_worker_gets_a_clear_error(client, monkeypatch):
    def die_in_a_worker(caller):
        if os.getpid() != caller:
            os._exit(1)

    client.wait_for_workers(2)  # With one worker, the work stays in this process.
    # Each death costs a new process, so the scheduler is made to give up at the first.
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    monkeypatch.setattr("teachset._util.cluster._ATTEMPTS", 1)
    failure = pytest.raises(teachset.TeachingError, match=r"dask, failed .*(KilledWorker|lost)")
    with joblib.parallel_config(backend="dask"), failure:
        list(run(call, [int, partial(die_in_a_worker, os.getpid())], 2))
