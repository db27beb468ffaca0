"""The daemon on its real drivers, which talk to the tests' producer and fake laser."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.harness import Row, duration, race, time_limit
from tests.acquisition.bench_rig import glow, real_home
from tests.acquisition.homes import simulated_home
from tests.app.daemon.running import Daemon

JOINT = {"subject": "P1", "joint": "R-PIP2", "circumference_mm": 60}


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with real_home(home, glow(1280)) as (laser, _), Daemon(home) as daemon:
            daemon.post("scans", **JOINT, visit="baseline")
            yield from _preview(daemon, "Preview")
            yield from _verdict(daemon, laser)
            yield from _beside_stalled_viewer(daemon)
            yield from _idle(daemon)
        with Daemon(simulated_home(Path(folder, "simulated"), width_px=1280)) as daemon:
            daemon.post("scans", **JOINT, visit="baseline")
            yield from _preview(daemon, "Preview, simulated rig")
            yield _whole_scan(daemon)
        with Daemon(simulated_home(Path(folder, "many"))) as daemon:
            yield _memory(daemon)


def _family(daemon: Daemon) -> list[psutil.Process]:
    process = psutil.Process(daemon.process.pid)
    return [process, *process.children(recursive=True)]


def _cpu_s(daemon: Daemon) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _family(daemon))


def _pss_mb(daemon: Daemon) -> float:
    return sum(process.memory_full_info().pss for process in _family(daemon)) / 1e6


def _watch(daemon: Daemon, frames: int = 240) -> tuple[float, float, float]:
    """Frames a second, share of a core, and the 95th percentile of the delay in seconds."""
    with daemon.stream("preview/frames") as events:
        daemon.post("preview", **JOINT, visit="follow-up")
        for _ in range(20):
            next(events)
        began_s, cpu_before_s = time.monotonic(), _cpu_s(daemon)
        delays_s = [-next(events)[1]["taken_at_s"] + time.time() for _ in range(frames)]
        took_s = time.monotonic() - began_s
        cores = (_cpu_s(daemon) - cpu_before_s) / took_s
    return frames / took_s, cores, statistics.quantiles(delays_s, n=20)[-1]


def _preview(daemon: Daemon, name: str) -> Iterator[Row]:
    rate, cores, delay_s = _watch(daemon)
    ours, target = f"{rate:.1f} frames/s on {cores:.0%} of a core", "30 on < 50%"
    yield Row(f"{name}, 1280x1024", ours, target=target, met=rate > 29.5 and cores < 0.5)
    yield time_limit(f"{name}: frame to viewer, 95th percentile", delay_s, 0.1)


def _verdict(daemon: Daemon, laser) -> Iterator[Row]:
    """From the laser going dark, so the two dark frames count against us."""
    delays_s = []
    for visit in range(9):
        answer = daemon.post("scans", **JOINT, visit=f"visit {visit}")
        delays_s.append(time.monotonic() - laser.dark_at)
        assert answer["comparison"]["change"]
    job = "Last lit frame to stored scan and comparison, by the API"
    yield time_limit(job, statistics.median(delays_s), 0.25)


def _whole_scan(daemon: Daemon) -> Row:
    """Real frames get no verdict without a site's model, so this bounds the delay from above."""

    def scan() -> None:
        assert daemon.post("scans", **JOINT, visit="follow-up")["comparison"]["verdict"]

    return time_limit("Whole scan to stored verdict, simulated rig", *race(scan, rounds=9), 0.25)


def _beside_stalled_viewer(daemon: Daemon) -> Iterator[Row]:
    def scan_s() -> float:
        times_s = []
        for _ in range(5):
            began_s = time.monotonic()
            daemon.post("scans", **JOINT | {"subject": "P2"})
            times_s.append(time.monotonic() - began_s)
        return statistics.median(times_s)

    alone_s = scan_s()
    with daemon.stalled_viewer():
        rate, _, delay_s = _watch(daemon, frames=450)
        daemon.post("stop")
        beside_s = scan_s()
    ours = f"{rate:.1f} frames/s, {duration(delay_s)} late"
    yield Row(
        "Preview beside a stalled viewer",
        ours,
        target="30, < 100 ms",
        met=rate > 29.5 and delay_s < 0.1,
    )
    ratio = beside_s / alone_s
    yield Row(
        "Scan beside a stalled viewer",
        duration(beside_s),
        f"alone: {duration(alone_s)}",
        f"{ratio:.2f}×",
        "no slower",
        ratio < 1.15,
    )


def _idle(daemon: Daemon, watch_s: float = 30) -> Iterator[Row]:
    daemon.api.get("report", params={"subject": "P1"})
    cpu_before_s = _cpu_s(daemon)
    time.sleep(watch_s)
    cores, pss_mb = (_cpu_s(daemon) - cpu_before_s) / watch_s, _pss_mb(daemon)
    job = "Idle after use, with guard and camera process"
    yield Row(f"{job}: CPU", f"{cores:.2%} of a core", target="< 1%", met=cores < 0.01)
    yield Row(f"{job}: PSS", f"{pss_mb:.0f} MB", target="< 250 MB", met=pss_mb < 250)


def _memory(daemon: Daemon) -> Row:
    sizes_mb = {}
    for number in range(1, 2001):
        daemon.post("scans", **JOINT | {"subject": f"P{number // 4}"}, visit=str(number % 4))
        if number in (200, 2000):
            sizes_mb[number] = _pss_mb(daemon)
    ours = f"{sizes_mb[200]:.0f} MB after 200, {sizes_mb[2000]:.0f} MB after 2,000"
    flat = sizes_mb[2000] < 1.05 * sizes_mb[200]
    return Row("Daemon's memory over scans of 320x256", ours, target="flat", met=flat)
