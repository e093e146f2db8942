"""Clocks and gauges that the benchmarks share."""

import multiprocessing
import platform
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = perf_counter()
    return function(), perf_counter() - start


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that one method's memory and threads do not count against the next."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def with_peak(function: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, the seconds, and the most megabytes resident beyond those at the start.

    Linux only: it resets the kernel's high-water mark.
    """
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    result, seconds = timed(function)
    return result, seconds, _status("VmHWM") - before


def _status(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def relative_error(found: Any, wanted: Any) -> float:
    """The root mean square difference, over the standard deviation of ``wanted``."""
    return float(np.sqrt(np.mean((found - wanted) ** 2)) / np.std(wanted))


def n_threads() -> int:
    return max(pool["num_threads"] for pool in threadpool_info())


def machine() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(":")[1].strip() for line in lines if "model name" in line), "")
    found = {"Processor": name or platform.machine(), "Python": platform.python_version()}
    return found | {library: version(library) for library in ("NumPy", "SciPy", "scikit-learn")}


def run_checks(usage: str, checks: list[Callable[[Path], None]]) -> None:
    """Run those named on the command line, or all, on the data folder given there."""
    by_name = {check.__name__: check for check in checks}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(by_name):
        sys.exit(f"{usage}\nThe checks are {', '.join(by_name)}.")
    for name in sys.argv[2:] or by_name:
        by_name[name](Path(sys.argv[1]))
