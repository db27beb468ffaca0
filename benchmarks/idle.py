"""What a device's child process costs while nothing is asked of it."""

import time

import psutil

from benchmarks.harness import Row

_WATCH_S = 8.0
_MOST_OF_A_CORE = 0.005


def idle_cost(job: str, pid: int, under_mb: float) -> Row:
    process = psutil.Process(pid)
    before_s = sum(process.cpu_times()[:2])
    time.sleep(_WATCH_S)
    share = (sum(process.cpu_times()[:2]) - before_s) / _WATCH_S
    pss_mb = process.memory_full_info().pss / 1e6
    return Row(
        job,
        f"{share:.1%} of a core, {pss_mb:.0f} MB PSS",
        target=f"< {_MOST_OF_A_CORE:.1%}, < {under_mb:g} MB",
        met=share < _MOST_OF_A_CORE and pss_mb < under_mb,
    )
