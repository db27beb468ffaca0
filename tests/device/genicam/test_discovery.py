import os

import pytest

from rascan.core.errors import DeviceError
from rascan.device.genicam import GenicamCamera, child, find_cameras
from tests.device.genicam.helpers import SCENE
from tests.device.genicam.producer import FakeCamera
from tests.device.genicam.producer.registers import Step


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a producer on the search path."""
    folders = [tmp_path / "uninstalled"]

    def install(name, **registers):
        fake = FakeCamera(tmp_path / name, SCENE)
        fake.set(**registers)
        fake.cti = fake.cti.rename(fake.cti.with_stem(name))
        folders.append(fake.cti.parent)
        monkeypatch.setenv("GENICAM_GENTL64_PATH", os.pathsep.join(map(str, folders)))
        return fake

    return install


def test_bad_producers_hide_no_camera(install):
    install("crashes", CrashesAt=Step.LOAD)
    install("fails", FailsAt=Step.LOAD)
    install("text").cti.write_text("no library")
    good = install("good", Cameras=2)
    search = find_cameras()
    found = [(camera.producer, camera.model, camera.serial) for camera in search.cameras]
    assert found == [(good.cti, "Fake", "1001"), (good.cti, "Fake", "1002")]
    crashes, fails, text = search.problems
    assert crashes.startswith("crashes.cti: The camera's driver crashed")
    assert "does not start" in fails
    assert "cannot be loaded" in text


def test_a_producer_that_hangs_is_given_up(install, monkeypatch):
    monkeypatch.setattr(child, "CONNECT_S", 1.0)
    [problem] = find_cameras(install("hangs", HangsAt=Step.LOAD).cti).problems
    assert "no answer in 1 s" in problem


def test_a_serial_number_picks_among_producers_that_see_the_same_cameras(install):
    install("first")
    second = install("second", Cameras=2)
    with GenicamCamera(serial="1002") as camera:
        assert (camera.producer, second["OpenSerial"]) == (second.cti, 1002)


def test_several_cameras_are_listed_and_none_is_opened(install):
    fake = install("only", Cameras=2)
    with pytest.raises(DeviceError, match=r"Fake \(serial 1001\), Fake \(serial 1002\). Give"):
        GenicamCamera()
    assert fake["UserPid"] == 0


def test_a_missing_producer_is_named(tmp_path):
    with pytest.raises(DeviceError, match=r"no GenTL producer.*gone\.cti"):
        GenicamCamera(tmp_path / "gone.cti")
    search = find_cameras()
    assert not search.cameras
    assert "GENICAM_GENTL64_PATH" in search.problems[0]
