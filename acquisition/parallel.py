"""Work on many files with all cores, in order, and in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ITEMS_PER_CORE = 32


def in_parallel(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """Threads do, and start at once: decoding, hashing and NumPy all release the interpreter.

    Items go out a batch at a time, so that no work is under way while the caller has an answer.
    """
    remaining = iter(items)
    with Parallel(n_jobs=-1, prefer="threads") as parallel:
        while batch := list(islice(remaining, _ITEMS_PER_CORE * cpu_count())):
            yield from parallel(delayed(work)(item) for item in batch)
