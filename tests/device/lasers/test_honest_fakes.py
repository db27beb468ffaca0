"""Other people's drivers, written against real lasers, can operate our fakes."""

import warnings

import pytest
import serial

from tests.device.lasers.fakes import FakeCobolt, FakeIBeam, FakeObis


def optional(module):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip(module, reason=f"{module} comes with the extra `drivers`")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pymeasure_operates_the_ibeam(plug_in):
    toptica = optional("pymeasure.instruments.toptica")
    fake = plug_in(FakeIBeam)

    class Adapter(optional("pymeasure.adapters").SerialAdapter):
        def flush_read_buffer(self):
            # The driver allows its first two commands 40 ms, which a busy machine may overrun.
            self.connection.read_until(b"[OK]\r\n")

    with serial.Serial(fake.port, 115200, timeout=5) as port:
        laser = toptica.IBeamSmart(Adapter(port, write_termination="\r\n", read_termination="\r\n"))
        assert laser.version == "iBPs-001A01-05"
        laser.ch_1.enabled = False
        laser.ch_2.power = 1500
        laser.enable_continous()
        assert (laser.emission, laser.ch_2.enabled, laser.power) == (True, True, 1500)
        assert fake.output_mw == 1.5
        assert "parameter error" in laser.ask("ch 2 pow 150000 mic")
        laser.disable()
        assert not laser.emission
        assert not fake.emitting


def test_python_microscope_operates_the_obis_and_we_can_follow_it(plug_in, controlled):
    obis = optional("microscope.lights.obis")
    fake = plug_in(FakeObis)
    laser = obis.ObisLaser(fake.port, timeout=5)
    laser.power = 0.03
    laser.enable()
    assert laser.get_is_on()
    assert "Target power: 0.00300" in laser.get_status()
    # It selects digital modulation, where a real laser also says on and gives no light.
    assert (fake.switched_on, fake.emitting) == (True, False)
    fake.mode = "CWP"
    assert laser.power == pytest.approx(0.03)
    laser.shutdown()
    assert not fake.switched_on
    laser._do_shutdown = lambda: None  # Its destructor would shut down again.
    laser.connection.close()

    assert controlled(fake).light(2.0) == fake.output_mw == 2.0


def test_python_microscope_operates_the_cobolt_and_is_seen_to_bypass_its_key(plug_in):
    cobolt = optional("microscope.lights.cobolt")
    fake = plug_in(FakeCobolt)
    laser = cobolt.CoboltLaser(fake.port, timeout=5)
    assert fake.safety_writes == ["@cobas"]
    laser.disable()
    assert (laser.get_is_on(), fake.emitting) == (False, False)
    laser.enable()
    assert laser.power * fake.max_mw == fake.output_mw == 50
    laser.shutdown()
    assert not fake.emitting
    laser._do_shutdown = lambda: None
    laser.connection.close()
