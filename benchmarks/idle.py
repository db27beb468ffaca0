"""What a device's child process costs while nothing is asked of it."""

import time
from pathlib import Path

import psutil

from benchmarks.harness import Row

_WATCH_S = 8.0
_MOST_OF_A_CORE = 0.005


def idle_cost(job: str, pid: int, under_mb: float) -> Row:
    before_s = _cpu_s(pid)
    time.sleep(_WATCH_S)
    share = (_cpu_s(pid) - before_s) / _WATCH_S
    pss_mb = psutil.Process(pid).memory_full_info().pss / 1e6
    return Row(
        job,
        f"{share:.2%} of a core, {pss_mb:.0f} MB PSS",
        target=f"< {_MOST_OF_A_CORE:.1%}, < {under_mb:g} MB",
        met=share < _MOST_OF_A_CORE and pss_mb < under_mb,
    )


def _cpu_s(pid: int) -> float:
    """From Linux's scheduler: psutil counts in ticks of 10 ms, which is too coarse here."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
