"""Independent pieces of work on several cores, with progress."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from rascan.companions.psa.solver import one_blas_thread
from rascan.core.progress import Progress

Result = TypeVar("Result")

_MOST_WORKERS = 8
"""Each holds a few copies of the table."""


def run_all(tasks: Sequence[Callable[[], Result]], progress: Progress, heavy: bool) -> list[Result]:
    """The results in order. Only `heavy` work is worth the second that workers take to start."""
    workers = min(cpu_count(), len(tasks), _MOST_WORKERS) if heavy else 1
    results: list[Result] = []
    progress(0, len(tasks))
    with one_blas_thread(), parallel_config("loky", inner_max_num_threads=1):
        for result in Parallel(workers, return_as="generator")(delayed(task)() for task in tasks):
            results.append(result)
            progress(len(results), len(tasks))
    return results
