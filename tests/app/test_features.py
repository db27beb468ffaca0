import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure

from benchmarks.analytic_joint import AnalyticJoint
from rascan.features import FEATURE_NAMES, measure
from rascan.reports.curves import draw_curve_pair

JOINT = AnalyticJoint("skewed")

# Centre x, y and width at half height, from a plain smoothed-profile calculation.
BEAMS = {
    "t-hene.pgm": (652, 491, 254),
    "t-168mm.pgm": (377, 239, 122),
    "t-510mm.pgm": (453, 328, 75),
    "k-800mm.png": (749, 513, 135),
    "circular.png": (500, 436, 345),
    "astigmatic.pgm": (516, 376, 235),
    "high_bgnd_1.png": (485, 444, 250),
    "green_pointer.jpg": (653, 537, 472),
}


@pytest.fixture
def files(tmp_path):
    tifffile.imwrite(tmp_path / "joint.tif", JOINT.frames(0, 5))
    cv2.imwrite(str(tmp_path / "blank.png"), JOINT.dark_frames(0)[0])
    (tmp_path / "notes.png").write_text("not an image")
    return tmp_path


@pytest.mark.parametrize("name", BEAMS)
def test_real_beams_are_measured(rascan, reference_data, name):
    outcome = rascan("features", reference_data / "images" / "beams" / name, "--json")
    (result,) = outcome.json
    found = (result["center_x_px"], result["line_y_px"], result["fwhm_px"])
    assert found == pytest.approx(BEAMS[name], abs=0.08 * BEAMS[name][2])
    for word in ("colour", "lossy", "not linear"):
        assert (word in outcome.stderr) == name.endswith(".jpg")
    if name == "astigmatic.pgm":
        assert min(result["features"]["skewness"], result["features"]["offset"]) > 0


@pytest.mark.parametrize(
    ("name", "words"), [("TEM01_200mm.pgm", "lobes"), ("FBWR_151.pgm", "Saturated")]
)
def test_real_beams_are_refused(rascan, reference_data, name, words):
    (result,) = rascan("features", reference_data / "images/beams" / name, "--json", status=1).json
    (problem,) = result["problems"]
    assert words in problem


def test_a_refused_image_does_not_stop_the_others(rascan, files):
    names = ["blank.png", "notes.png", "missing.png", "joint.tif"]
    outcome = rascan("features", *names, "--json", status=1)
    assert [result["file"] for result in outcome.json] == names
    *refused, good = outcome.json
    assert (good["ok"], good["problems"], tuple(good["features"])) == (True, [], FEATURE_NAMES)
    for result, words in zip(refused, ("Too dark", "not a TIFF", "No such file"), strict=True):
        assert (result["ok"], result["features"], result["fwhm_px"]) == (False, None, None)
        assert words in result["problems"][0]
    assert [
        line.count(name) for line, name in zip(outcome.stderr.splitlines(), names[:3], strict=True)
    ] == [1] * 3


def test_dark_scale_exposure_gain_and_power_are_applied(rascan, files):
    dim = replace(JOINT, exposure=0.5, room_light=600)
    lamp = 300 * np.hanning(320) * np.hanning(256)[:, None]  # which only a dark frame can remove
    np.save(files / "lit.npy", dim.frames(0) + lamp)
    np.save(files / "dark.npy", dim.dark_frames(0) + lamp)
    settings = ("--exposure-ms", 0.5, "--power-mw", 2, "--gain-db", 20, "--mm-per-px", 0.12)
    (result,) = rascan("features", "lit.npy", "--dark", "dark.npy", *settings, "--json").json
    assert result["features"]["peak"] == pytest.approx(JOINT.peak / 20, rel=0.02)
    assert result["features"]["curvature"] == pytest.approx(JOINT.curvature / 20, rel=0.1)


def test_tables_name_every_feature(rascan, files):
    for names in (["joint.tif"], ["joint.tif"] * 2):
        assert set(FEATURE_NAMES) <= set(rascan("features", *names).stdout.split())


def test_the_plot_shows_measured_and_refused_frames(rascan, files):
    (files / "joint.tif").rename(files / "関節 $1$.tif")
    rascan("features", "関節 $1$.tif", "blank.png", "notes.png", "--plot", "plot.svg", status=1)
    drawing = (files / "plot.svg").read_text(encoding="utf-8")
    assert drawing.count("<image") == 2
    for words in ("関節 $1$.tif", "wide at half height", "Refused: too dark"):
        assert words in drawing


def test_the_plot_never_overwrites_an_image(rascan, files):
    before = (files / "blank.png").read_bytes()
    rascan("features", "joint.tif", "blank.png", "--plot", "blank.png", status=1)
    rascan("features", "blank.png", "--plot", "joint.tif", status=2)
    assert (files / "blank.png").read_bytes() == before


def test_measuring_imports_nothing_heavy(files):
    command = [sys.executable, "-X", "importtime", "-m", "rascan", "features", files / "joint.tif"]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
    assert "cv2" in imports
    assert not {"scipy", "matplotlib", "pandas", "pydantic", "sklearn", "rich"} & set(imports)


def test_a_pair_of_curves_is_laid_together_at_the_centroids():
    joints = (AnalyticJoint(x_mm=-3), AnalyticJoint(x_mm=3, peak=1200))
    axes = Figure().subplots()
    draw_curve_pair(axes, *(measure(joint.light(), mm_per_px=0.12) for joint in joints))
    assert [line.get_label() for line in axes.lines] == ["Baseline", "Follow-up"]
    for line, joint in zip(axes.lines, joints, strict=True):
        top = line.get_xydata()[line.get_ydata().argmax()]
        assert top == pytest.approx((0, joint.peak), rel=0.01, abs=0.15)
