import pytest

from rascan.core.errors import DeviceError
from tests.device.lasers.fakes import SHORT_S, FakeIBeam


@pytest.mark.parametrize(
    "state",
    [
        {"echo": False, "prompt": False, "quiet": True, "gated": True},
        {"levels_mw": {1: 30.0, 2: 0.5, 3: 40.0}, "enabled": {1, 3}},
        {"levels_mw": {1: 30.0}, "enabled": set()},
        {"hidden_cw_mw": 80.0},
    ],
    ids=str,
)
def test_gives_only_the_power_asked_for_however_it_was_left(plug_in, controlled, state):
    fake = plug_in(FakeIBeam, **state)
    assert controlled(fake).light(0.75) == fake.output_mw == fake.brightest_mw == 0.75
    assert fake.safety_writes == []


def test_an_error_is_an_error_though_ok_follows_it(plug_in, controlled):
    fake = plug_in(FakeIBeam)
    control = controlled(fake)
    fake.max_mw = 1.0
    with pytest.raises(DeviceError, match=r"refused.*parameter error"):
        control.light(2.0)
    assert fake.times_lit == 0


def test_replies_that_run_one_behind_are_never_believed(plug_in, controlled):
    fake = plug_in(FakeIBeam, one_behind=True, switched_on=True)
    with pytest.raises(DeviceError, match="supply off and on"):
        controlled(fake, reply_timeout_s=SHORT_S)
    fake.wait_until_dark()


def test_a_power_cycle_behind_a_usb_adapter_is_recovered_from(plug_in, controlled):
    fake = plug_in(FakeIBeam)
    control = controlled(fake, reply_timeout_s=SHORT_S)
    fake.echo = fake.prompt = fake.switched_on = True
    control.stop()
    assert not fake.emitting
    assert control.light(2.0) == fake.output_mw


def test_no_light_points_to_what_it_cannot_report(plug_in, controlled):
    control = controlled(plug_in(FakeIBeam, key_on=False, clip="FAIL"), start_timeout_s=0.05)
    with pytest.raises(DeviceError, match=r"no light.*key and interlock"):
        control.light(2.0)
    warned = [finding.subject for finding in control.findings() if finding.level == "warning"]
    assert warned == ["key", "interlock", "diode"]
