import pytest

from rascan.device.genicam import GenicamCamera
from tests.device.genicam.helpers import SCENE
from tests.device.genicam.producer import FakeCamera


@pytest.fixture(autouse=True)
def _no_installed_producers(monkeypatch):
    """A GigE producer on this machine would search the network."""
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)


@pytest.fixture
def fake(tmp_path):
    return FakeCamera(tmp_path / "camera", SCENE)


@pytest.fixture
def camera(fake):
    with GenicamCamera(fake.cti) as camera:
        yield camera
