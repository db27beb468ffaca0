import pytest

from rascan.core.errors import DeviceError, InputError
from rascan.device.laser import Emission
from rascan.device.lasers import switch_off
from rascan.device.lasers.dialect import AWAITING_KEY, INTERLOCK_OPEN, KEY_OFF, WARMING_UP
from tests.device.lasers.fakes import FakeObis


@pytest.mark.parametrize(
    "state",
    [
        {"handshake": False},
        {"prompt": True},
        {"handshake": False, "prompt": True, "slots": (1,)},
        {"mode": "DIGITAL", "awake": False},
        {"mode": "CWC"},
        {"slots": (6,)},
        {"slots": (1,), "numbered": False},
    ],
    ids=str,
)
def test_works_however_it_was_left_and_is_addressed(plug_in, controlled, state):
    fake = plug_in(FakeObis, switched_on=True, **state)
    control = controlled(fake)
    assert not fake.switched_on
    assert control.light(2.0) == fake.output_mw == 2.0
    assert fake.mode == "CWP"


def test_settings_in_flash_are_not_written_when_they_are_right(plug_in, controlled):
    fake = plug_in(FakeObis)
    controlled(fake).light(2.0)
    assert not [c for c in fake.commands if "COMM" in c or "AM:INT" in c or "APR ON" in c]


def test_a_controller_is_known_by_its_head(plug_in, controlled):
    info = controlled(plug_in(FakeObis, slots=(3,))).info
    assert (info.model, info.serial) == ("OBIS 785LX", "H1234")


def test_several_heads_are_all_switched_off_and_none_is_fired(plug_in, controlled):
    fake = plug_in(FakeObis, slots=(1, 4), switched_on=True)
    assert switch_off(fake.driver, fake.port).confirmed
    assert {"SOUR1:AM:STAT OFF", "SOUR4:AM:STAT OFF"} <= set(fake.commands)
    with pytest.raises(DeviceError, match="has 2 lasers"):
        controlled(fake)


@pytest.mark.parametrize(
    ("word", "blockers", "delays"),
    [
        ("CE000100", (KEY_OFF,), (WARMING_UP,)),
        ("CE000008", (KEY_OFF,), ()),
        ("C8001100", (), (WARMING_UP,)),
        ("C8001002", (), ()),
        ("CC000008", (INTERLOCK_OPEN,), ()),
        ("C8001001", ("it has a fault (code 00000000)",), ()),
        ("C8000008", (), ()),
        ("C8001486", (), ()),
    ],
)
def test_status_words_recorded_from_real_controllers(plug_in, controlled, word, blockers, delays):
    fake = plug_in(FakeObis, slots=(1,), numbered=False)
    dialect = controlled(fake).connect()
    fake.status_word = word
    reading = dialect.read()
    assert (reading.blockers, reading.delays) == (blockers, delays)
    assert reading.switched_on == (word in ("C8001002", "C8001486"))


def test_light_is_awaited_through_the_emission_delay(plug_in, controlled):
    fake = plug_in(FakeObis, cdrh_s=0.3)
    lit_when_told = []
    controlled(fake).light(2.0, lambda: lit_when_told.append(fake.emitting))
    assert set(lit_when_told) == {True}
    assert Emission.STARTING in {status.emission for status in controlled.shown}


@pytest.mark.parametrize(
    ("state", "cause"),
    [({"warm": False}, WARMING_UP), ({"slots": (1,), "key_cycled": False}, AWAITING_KEY)],
)
def test_a_start_that_is_given_up_cannot_light_later(plug_in, guarded, state, cause):
    fake = plug_in(FakeObis, **state)
    with pytest.raises(DeviceError, match=f"no light.*{cause}"):
        guarded(fake, start_timeout_s=0.05).on(2.0, 1.0)
    fake.warm = fake.key_cycled = True
    assert not fake.emitting


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"key_on": False}, KEY_OFF),
        ({"interlock_open": True}, INTERLOCK_OPEN),
        ({"faults": 0b100001}, "baseplate temperature, overcurrent"),
    ],
)
def test_an_obstacle_is_named_and_on_is_never_sent(plug_in, controlled, state, cause):
    fake = plug_in(FakeObis, slots=(1,), **state)
    control = controlled(fake)
    with pytest.raises(DeviceError, match=cause):
        control.light(2.0)
    assert not fake.switched_on
    assert [f.subject for f in control.findings() if f.level == "failure"] == ["readiness"]


def test_a_head_with_a_lowest_power_refuses_less(plug_in, controlled):
    with pytest.raises(InputError, match="gives 5 to 100 mW"):
        controlled(plug_in(FakeObis, min_mw=5.0)).light(2.0)


def test_unsafe_settings_are_reported_and_left_alone(plug_in, controlled):
    fake = plug_in(FakeObis, slots=(1,), autostart=True, cdrh=False)
    warned = [f.subject for f in controlled(fake).findings() if f.level == "warning"]
    assert warned == ["autostart", "emission delay"]
    assert fake.safety_writes == []
