"""Work on all cores, with the answers in order."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from importlib import import_module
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
    from rascan.core.threads import blas_threads_for

    answers: list[Answer] = []
    progress(0, len(tasks))
    with blas_threads_for():
        for answer in _started(tasks, len(tasks) if heavy else 1):
            answers.append(answer)
            progress(len(answers), len(tasks))
    return answers


@contextmanager
def starting_workers(module: str) -> Iterator[None]:
    """A block during which the processes of a later `run_all` start, and import this module."""
    ready = _started([partial(_load, module)] * _MOST_PROCESSES, _MOST_PROCESSES)
    try:
        yield
    finally:
        with suppress(Exception):  # Ctrl-C ends the workers too; any other failure will recur
            list(ready)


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


def _started(tasks: Sequence[Callable[[], Answer]], most_processes: int) -> Iterator[Answer]:
    """The answers to come. The processes stay for the next call; a single one is the caller's."""
    from joblib import Parallel, cpu_count, delayed, parallel_config

    processes = max(min(cpu_count(), most_processes, _MOST_PROCESSES), 1)
    with parallel_config("loky", inner_max_num_threads=1):
        run = Parallel(processes, return_as="generator")
        answers: Iterator[Answer] = run(delayed(_answer)(task) for task in tasks)
    return answers


def _load(module: str) -> None:
    with without_cycle_collection():
        import_module(module)
        gc.freeze()  # or a worker would search all that it imported for cycles, every second


def _answer(task: Callable[[], Answer]) -> Answer:
    _reuse_memory()
    return task()


@cache
def _reuse_memory() -> None:
    """Free one large block, after which glibc keeps smaller ones for reuse.

    Otherwise fits of some hundred rows spend a seventh of their time on page faults.
    """
    bytes(2**22)
