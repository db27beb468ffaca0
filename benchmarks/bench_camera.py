"""The camera driver, process boundary included, against harvesters used directly.

Both take frames from the test producer, which copies a finished picture into each buffer. "Paced",
it first exposes for 1 ms: some 2 GB/s, five times what USB 3 carries. "Unpaced", it refills a
buffer as soon as it comes back, which no camera can; that shows the consumers' own cost a frame.
"""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from harvesters.core import Harvester

from benchmarks.harness import Row, race, time_limit
from benchmarks.idle import idle_cost
from rascan.device.genicam import GenicamCamera
from tests.device.genicam.producer import FakeCamera

SHAPE = (1024, 1280)
FRAMES_A_ROUND = 200
ROUNDS = 7
MEMORY_FRAMES = 100_000


def run() -> Iterator[Row]:
    if not shutil.which("cc"):
        yield Row("Camera", "not run: the test producer needs a C compiler")
        return
    scene = np.random.default_rng(0).integers(0, 40_960, SHAPE, dtype=np.uint16)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield _throughput(folder, scene, "Mono12", at_least=0.8, paced=True)
        yield _throughput(folder, scene, "Mono12", at_least=0.8, paced=True, trigger=False)
        yield _throughput(folder, scene, "Mono12", at_least=None)
        # harvesters cannot be raced on Mono10Packed or Mono14p: it does not decode them.
        for pixel_format in ("Mono12p", "Mono12Packed", "Mono10p"):
            yield _throughput(folder, scene, pixel_format, at_least=1.0)
        fake = _fake(folder, scene, "Mono12")
        [connect_s] = race(lambda: GenicamCamera(fake.cti).close(), rounds=3)
        yield time_limit("Camera: connect and release", connect_s)
        with GenicamCamera(fake.cti) as camera:
            yield _memory(camera, fake["UserPid"])
            yield idle_cost("Camera: idle child process", fake["UserPid"], under_mb=80)


def _fake(
    folder: Path, scene: np.ndarray, pixel_format: str, paced: bool = False, trigger: bool = True
) -> FakeCamera:
    own_folder = Path(tempfile.mkdtemp(dir=folder))
    fake = FakeCamera(own_folder, scene, formats=[pixel_format], trigger=trigger)
    fake.set(NeverWaits=not paced, ExposureUs=1000)
    return fake


def _throughput(
    folder: Path,
    scene: np.ndarray,
    pixel_format: str,
    at_least: float | None,
    paced: bool = False,
    trigger: bool = True,
) -> Row:
    with (
        GenicamCamera(_fake(folder, scene, pixel_format, paced, trigger).cti) as camera,
        Harvester() as harvester,
    ):
        harvester.add_file(str(_fake(folder, scene, pixel_format, paced).cti))
        harvester.update()
        acquirer = harvester.create()
        camera.set_exposure(1.0)

        def ours() -> np.ndarray:
            with closing(camera.frames()) as frames:
                return deque(islice(frames, FRAMES_A_ROUND), maxlen=1)[0].pixels

        def bare() -> np.ndarray:
            acquirer.start()
            for _ in range(FRAMES_A_ROUND):
                with acquirer.fetch(timeout=5) as buffer:
                    pixels = buffer.payload.components[0].data.reshape(SHAPE).copy()
            acquirer.stop()
            return pixels

        np.testing.assert_array_equal(ours(), bare())
        ours_s, bare_s = race(ours, bare, rounds=ROUNDS, warm_up=False)
    how = f"{'paced' if paced else 'unpaced'}, {'triggered' if trigger else 'free-running'}"
    return Row(
        f"Camera: 1280x1024 {pixel_format}, {how}",
        f"{FRAMES_A_ROUND / ours_s:.0f} frames/s",
        f"harvesters fetch and copy: {FRAMES_A_ROUND / bare_s:.0f} frames/s",
        f"{bare_s / ours_s:.3g}×",
        f"≥ {at_least:g}×" if at_least else "",
        bare_s / ours_s >= at_least if at_least else None,
    )


def _memory(camera: GenicamCamera, child_pid: int) -> Row:
    """Growth of both processes, from the second thousand frames to the last."""
    processes = [psutil.Process(os.getpid()), psutil.Process(child_pid)]
    resident_mb = []
    for _ in range(MEMORY_FRAMES // 1000):
        with closing(camera.frames()) as frames:
            deque(islice(frames, 1000), maxlen=0)
            resident_mb.append(sum(each.memory_info().rss for each in processes) / 1e6)
    growth_mb = resident_mb[-1] - resident_mb[1]
    job = f"Camera: memory growth over {MEMORY_FRAMES:,} frames of 1280x1024"
    return Row(job, f"{growth_mb:+.1f} MB", target="< 10 MB", met=growth_mb < 10)
