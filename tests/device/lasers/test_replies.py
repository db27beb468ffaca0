"""Whatever happens to a laser's replies, light is never misjudged. No port and no waiting."""

from contextlib import suppress
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rascan.core.errors import DeviceError
from rascan.device.lasers import DRIVERS
from rascan.device.lasers.darkness import connect_dark
from rascan.device.lasers.link import Link
from tests.device.lasers.fakes import FAKES

pytestmark = pytest.mark.parametrize("kind", FAKES)

PIECES = st.sampled_from(
    [
        *("OK", "[OK]", "ERR-100", "Syntax error", "%SYS-E-1", "ON", "OFF", "C8001002"),
        *("0", "1", ".", "e", "-", "nan", "inf", "9e99", ">", " ", "\r\n", "\n", "\xb5", "\xff"),
        *("PIC  = ", "uW", "mW", "CH1, PWR: ", "SN: ", "Pmax: ", "Coherent", "0785-06-01"),
    ]
)
NOISE = st.lists(PIECES, max_size=4).map("".join)
DAMAGE = st.one_of(
    NOISE.map(lambda noise: lambda reply: noise + reply),
    NOISE.map(lambda noise: lambda reply: reply + noise),
    NOISE.map(lambda noise: lambda reply: reply.replace(reply.split()[0], noise, 1)),
    st.integers(0, 12).map(lambda length: lambda reply: reply[:length]),
    st.sampled_from([str.lower, lambda reply: reply * 2]),
)


class Wire:
    """Stands in for pyserial's port, and for the clock: a read that finds nothing takes 1 s."""

    def __init__(self, fake, damage, chunk_bytes):
        """`damage` says what becomes of a reply, by its number."""
        self.fake, self.damage, self.chunk_bytes = fake, damage, chunk_bytes
        self.replies = 0
        self._unread = ""
        self._now_s = 0.0

    def monotonic(self):
        return self._now_s

    def sleep(self, seconds):
        self._now_s += seconds + 0.1

    @property
    def in_waiting(self):
        return min(len(self._unread), self.chunk_bytes)

    def write(self, command):
        reply = self.fake.respond(command.decode().strip())
        self._unread += self.damage.get(self.replies, str)(reply)
        self.replies += 1

    def read(self, count):
        received, self._unread = self._unread[:count], self._unread[count:]
        self._now_s += not received
        return received.encode("latin-1")


def converse(fake, talk, damage=None, chunk_bytes=4096):
    wire = Wire(fake, damage or {}, chunk_bytes)
    with (
        patch("serial.Serial", return_value=wire),
        patch("rascan.device.lasers.link.time", wire),
        patch("rascan.device.lasers.darkness.time", wire),
    ):
        dialect, _ = connect_dark(DRIVERS[fake.driver], Link(fake.port))
        talk(dialect)
    return wire.replies


@cache
def count_replies(kind, talk):
    return converse(FAKES[kind](""), talk)


def nothing_more(dialect): ...


def one_exposure(dialect):
    dialect.identify()
    dialect.set_power(2.0)
    dialect.start()
    dialect.read()
    list(dialect.findings())
    dialect.shutter()


@given(power_mw=st.integers(1, 1000).map(lambda n: n / 10), chunk_bytes=st.integers(1, 30))
def test_every_power_goes_out_and_comes_back_in_milliwatts(kind, power_mw, chunk_bytes):
    fake = FAKES[kind]("")

    def talk(dialect):
        assert dialect.identify().max_power_mw == fake.max_mw
        assert dialect.set_power(power_mw) == pytest.approx(power_mw)
        dialect.start()
        assert fake.output_mw == pytest.approx(power_mw)
        assert dialect.read().measured_mw == pytest.approx(power_mw)

    converse(fake, talk, chunk_bytes=chunk_bytes)


@given(damage=DAMAGE, random=st.randoms(use_true_random=False))
def test_damage_to_any_reply_is_survived_or_is_a_device_error(kind, damage, random):
    number = random.randrange(count_replies(kind, one_exposure))
    fake = FAKES[kind]("")
    with suppress(DeviceError):
        converse(fake, one_exposure, {number: damage})
    assert fake.safety_writes == []
    assert max(fake.output_mw, fake.brightest_mw) <= 2.0


@given(damage=DAMAGE, random=st.randoms(use_true_random=False))
def test_no_one_reply_can_confirm_an_off_that_the_laser_ignores(kind, damage, random):
    number = random.randrange(count_replies(kind, nothing_more))
    fake = FAKES[kind]("", switched_on=True)
    obey = fake.respond

    def deaf_to_off(command):
        reply = obey(command)
        fake.switched_on = True
        return reply

    fake.respond = deaf_to_off
    with pytest.raises(DeviceError):
        converse(fake, nothing_more, {number: damage})
