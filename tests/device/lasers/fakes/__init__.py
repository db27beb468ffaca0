"""Byte-level stand-ins for real lasers, each served from a thread over a pseudo-terminal.

with FAKES["obis"](tmp_path) as fake:
    with GuardedLaser(fake.driver, fake.port) as laser: ...
    assert not fake.emitting
"""

from functools import partial

from tests.device.lasers.fakes.base import FakeLaser
from tests.device.lasers.fakes.cobolt import FakeCobolt, FakeNewCobolt
from tests.device.lasers.fakes.ibeam import FakeIBeam
from tests.device.lasers.fakes.obis import FakeObis

SHORT_S = 0.5
"""A reply timeout that a test can afford to wait out, and a fake on a busy machine still meets."""

FAKES = {
    "obis": FakeObis,
    "obis-controller": partial(FakeObis, slots=(2,)),
    "cobolt": FakeCobolt,
    "cobolt-new": FakeNewCobolt,
    "ibeam": FakeIBeam,
}

__all__ = [
    "FAKES",
    "SHORT_S",
    "FakeCobolt",
    "FakeIBeam",
    "FakeLaser",
    "FakeNewCobolt",
    "FakeObis",
]
