"""Work on all cores, with the answers in order."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from rascan.core.progress import Progress, no_progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ITEMS_PER_CORE = 32
_MOST_PROCESSES = 8
"""Each holds a few copies of its task's data."""


def in_parallel(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """Each item's answer, by threads: decoding and hashing files release the interpreter.

    Items go out a batch at a time, so that memory stays flat and no work is under way while the
    caller has an answer. The work sees the caller's context variables.
    """
    remaining, cores = iter(items), os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        while batch := list(islice(remaining, _ITEMS_PER_CORE * cores)):
            tasks = [pool.submit(copy_context().run, work, item) for item in batch]
            try:
                answers = [task.result() for task in tasks]
            except BaseException:
                pool.shutdown(cancel_futures=True)
                raise
            yield from answers


def run_all(
    tasks: Sequence[Callable[[], Answer]], progress: Progress = no_progress, heavy: bool = True
) -> list[Answer]:
    """Each task's answer, in order.

    It is for model fitting, and runs in processes. Only `heavy` work is worth the second they take
    to start.
    """
    from joblib import Parallel, cpu_count, delayed, parallel_config

    from rascan.core.threads import blas_threads_for

    processes = max(min(cpu_count(), len(tasks), _MOST_PROCESSES), 1) if heavy else 1
    answers: list[Answer] = []
    progress(0, len(tasks))
    with blas_threads_for(), parallel_config("loky", inner_max_num_threads=1):
        for answer in Parallel(processes, return_as="generator")(delayed(t)() for t in tasks):
            answers.append(answer)
            progress(len(answers), len(tasks))
    return answers


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the collection of cycles while a command reads a whole study, which forms none.

    Python would search them, and every library's objects, again and again.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
