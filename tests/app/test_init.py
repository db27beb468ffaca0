"""What `rascan init` asks at a terminal, and what it says of the beam."""

from types import SimpleNamespace

import pytest

from rascan.acquisition.settings import read_settings
from rascan.cli import init
from rascan.device.lasers import Port

OBIS = ("--laser", "obis", "--port", "ttyUSB0")


@pytest.fixture
def laser_of(tmp_path):
    return lambda: read_settings(tmp_path / "home" / "station.toml").laser


@pytest.fixture(autouse=True)
def _one_port_and_no_camera(monkeypatch):
    monkeypatch.setattr(init, "_search", lambda _: ((), [Port("ttyUSB0", "")]))


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(init, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))


def test_it_asks_for_laser_port_and_beam_until_the_answers_can_be_used(rascan, terminal, laser_of):
    typed = "orbis\ncobolt\nttyUSB0\n2,5\n2500\nnan\n-1\n2.5 mm\n"
    outcome = rascan("init", "--json", typed=typed)
    assert (laser_of().driver, laser_of().beam_diameter_mm) == ("cobolt", 2.5)
    assert outcome.json["written"]
    assert "knife edge" in outcome.stderr
    assert "with a point" in outcome.stderr
    assert outcome.stderr.count("is in millimetres") == 3


def test_enter_assumes_no_diameter(rascan, terminal, laser_of):
    assert "is not fired until" in rascan("init", *OBIS, typed="\n").stderr
    assert laser_of().beam_diameter_mm is None


def test_a_script_is_not_asked_but_told(rascan, laser_of):
    assert "is not fired until" in rascan("init", *OBIS).stderr
    assert laser_of().beam_diameter_mm is None


def test_a_narrow_beam_is_written_and_its_remedy_named(rascan, terminal, laser_of):
    assert "widen the beam" in rascan("init", *OBIS, "--beam-diameter-mm", 0.7).stderr
    assert laser_of().beam_diameter_mm == 0.7
    assert "there already" in rascan("init", "--beam-diameter-mm", 3, status=1).stderr


def test_a_diameter_in_another_unit_writes_nothing(rascan, tmp_path):
    assert "millimetres" in rascan("init", *OBIS, "--beam-diameter-mm", 700, status=1).stderr
    assert not (tmp_path / "home").exists()


def test_the_simulator_needs_no_diameter_but_keeps_to_one(rascan, terminal):
    assert rascan("init", "--simulated", "--home", "wide").stderr == ""
    rascan("init", "--simulated", "--beam-diameter-mm", 0.7)
    assert "0.55 mW" in rascan("scan", "P", "R-PIP2", "--circumference-mm", 60, status=1).stderr


def test_a_scale_that_would_be_ignored_is_refused(rascan):
    assert "its own scale" in rascan("init", "--simulated", "--mm-per-px", "0.05", status=2).stderr
