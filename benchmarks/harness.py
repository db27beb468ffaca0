"""Timing and the rows of the benchmark table."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"
"""Public tables and images, which keep their makers' licences and stay out of the project."""
TABLES = REFERENCE_DATA / "tables"


@dataclass(frozen=True)
class Row:
    job: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def race(*contenders: Callable[[], object], rounds: int = 5, warm_up: bool = True) -> list[float]:
    """Median seconds of each contender, taking turns so that all meet the same machine."""
    times_s: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + warm_up):
        for contender, samples_s in zip(contenders, times_s, strict=True):
            start_s = time.perf_counter()
            contender()
            samples_s.append(time.perf_counter() - start_s)
    return [statistics.median(samples_s[warm_up:]) for samples_s in times_s]


def once(job: Callable[[], object]) -> float:
    """Seconds, for a job too long to repeat."""
    return race(job, rounds=1, warm_up=False)[0]


def command(*arguments: object) -> object:
    """Run `rascan` as its users do, and return its JSON. A leading `--home X` goes last."""
    words = list(map(str, arguments))
    words = words[2:] + words[:2] if words[0] == "--home" else words
    done = subprocess.run([sys.executable, "-m", "rascan", *words, "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def speed_up(job: str, ours_s: float, peer: str, peer_s: float, at_least: float | None) -> Row:
    """How many times as fast as the peer we are."""
    ratio = peer_s / ours_s
    target, met = (f"≥ {at_least:g}×", ratio >= at_least) if at_least else ("", None)
    shown = f"{ratio:.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
    return Row(job, duration(ours_s), f"{peer}: {duration(peer_s)}", shown, target, met)


def time_limit(job: str, ours_s: float, under_s: float | None = None) -> Row:
    """A plain duration, against a limit if there is one."""
    if under_s is None:
        return Row(job, duration(ours_s))
    return Row(job, duration(ours_s), target=f"< {duration(under_s)}", met=ours_s < under_s)
