import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rascan.calibration import storage
from rascan.calibration.dark import DarkField
from rascan.calibration.drift import Parts, PhantomReference
from rascan.calibration.flat import FlatField
from rascan.calibration.linearity import Linearity
from rascan.calibration.record import Calibration, Geometry
from rascan.calibration.scale import Scale
from rascan.calibration.storage import Calibrations, load_calibration
from rascan.core.errors import InputError, NotFoundError, StorageError
from rascan.core.frame import Orientation

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
GEOMETRY = Geometry("Kamera Ä 17", 6, 4, 4095, Orientation(90, True))
IMAGE = np.linspace(0.9, 1.1, 24, dtype=np.float32).reshape(4, 6)
FULL = Calibration(
    1,
    NOW,
    GEOMETRY,
    DarkField(64 * IMAGE, np.array([[0, 1], [3, 5]]), 2.5, 0.0),
    FlatField(IMAGE, np.array([[3, 5], [2, 2]]), 0.002),
    Scale(0.0304, 170, 3.0, 0.004),
    Linearity((1.0, 2.0), (0.1, 0.201)),
    PhantomReference.first(Parts("A", "laser", "camera", None), 123.4, NOW),
)


def assert_same(one, other):
    assert one.to_json() == other.to_json()
    for name in ("created_at", "geometry", "scale", "linearity", "reference"):
        assert getattr(one, name) == getattr(other, name)
    for name in ("dark_offset", "flat", "bad_pixels"):
        assert np.array_equal(getattr(one.correction, name), getattr(other.correction, name))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return Calibrations(tmp_path_factory.mktemp("saved")).add(FULL)


@pytest.mark.parametrize("calibration", [FULL, Calibration(1, NOW, GEOMETRY)])
def test_round_trip(tmp_path, calibration):
    assert_same(load_calibration(Calibrations(tmp_path).add(calibration)), calibration)


def test_the_correction_joins_bad_pixels_and_cannot_be_changed():
    correction = FULL.correction
    assert correction.bad_pixels.tolist() == [[0, 1], [2, 2], [3, 5]]
    for array in (correction.dark_offset, correction.flat, correction.bad_pixels):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 0


def test_versions_add_up_and_are_never_overwritten(tmp_path):
    shelf = Calibrations(tmp_path / "calibrations")
    assert (shelf.latest(), shelf.next_version()) == (None, 1)
    shelf.add(FULL)
    shelf.add(FULL.revised(NOW, scale=replace(FULL.scale, mm_per_px=0.05)))
    with pytest.raises(StorageError, match="exists"):
        shelf.add(Calibration(1, NOW, GEOMETRY))
    latest = shelf.latest(GEOMETRY)
    assert (latest.version, latest.mm_per_px, latest.missing_steps) == (2, 0.05, ())
    assert_same(shelf.load(1), FULL)
    with pytest.raises(NotFoundError):
        shelf.load(3)
    shelf.path(1).rename(shelf.path(3))
    with pytest.raises(StorageError, match="renamed"):
        shelf.latest()
    assert shelf.next_version() == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"camera": "other"}, "not for camera other"),
        ({"width_px": 8}, "6x4 pixels, not for 8x4"),
        ({"full_scale": 255}, "full scale of 255"),
        ({"orientation": Orientation(90)}, "and mirrored, not for"),
    ],
)
def test_another_geometry_is_refused_and_inherits_only_the_reference(saved, change, cause):
    other = replace(GEOMETRY, **change)
    with pytest.raises(InputError, match=cause):
        Calibrations(saved.parent).latest(other)
    assert FULL.revised(NOW, other).missing_steps == ("dark", "flat", "scale", "linearity")


def test_a_step_from_another_sensor_is_refused():
    with pytest.raises(InputError, match="flat field was not measured on"):
        FULL.revised(NOW, flat=replace(FULL.flat, response=IMAGE.T))


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", 2)
        path = Calibrations(tmp_path).add(FULL)
    with pytest.raises(StorageError, match="format 2, from a newer rascan"):
        load_calibration(path)


@settings(max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_damage_is_refused_or_harmless(saved, where, flipped_bits):
    content = bytearray(saved.read_bytes())
    at = int(where * len(content))
    content[at] ^= flipped_bits
    path = saved.with_name("damaged")
    path.write_bytes(content if flipped_bits else content[:at])
    try:
        loaded = load_calibration(path)
    except StorageError as error:
        refusal = str(error)
    else:
        assert_same(loaded, FULL)
        return
    assert "damaged" in refusal


def test_importing_the_package_stays_light():
    code = "import sys, rascan.calibration; sys.exit(bool({'cv2', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
