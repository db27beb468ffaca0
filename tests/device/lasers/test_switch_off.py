"""`rascan laser off`: whatever is frozen, the laser goes dark and stays so until asked again."""

import fcntl
import os
import signal
import termios
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import serial

from rascan.core.errors import DeviceError, InputError
from rascan.device.laser import Emission
from rascan.device.lasers import switch_off
from rascan.device.lasers.limits import MAX_LEASE_S
from tests.device.lasers.fakes import FAKES, SHORT_S, FakeCobolt, FakeObis
from tests.device.lasers.owner import Owner
from tests.waiting import wait_until


def freeze(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)


def unread_bytes(pid):
    """How much is waiting in a process's standard input."""

    with Path(f"/proc/{pid}/fd/0").open("rb") as pipe:
        return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), "little")


@pytest.mark.parametrize("kind", FAKES)
def test_with_no_guard(plug_in, kind):
    fake = plug_in(FAKES[kind], switched_on=True)
    assert fake.emitting
    assert switch_off(fake.driver, fake.port).confirmed
    assert not fake.switched_on


def test_with_a_live_guard_under_another_name_of_the_port(plug_in, guarded):
    fake = plug_in(FakeCobolt)
    laser = guarded(fake)
    laser.on(2.0, MAX_LEASE_S)
    assert switch_off(fake.driver, os.path.realpath(fake.port)).confirmed
    assert not fake.switched_on
    with pytest.raises(DeviceError, match="rascan laser off"):
        laser.extend(1.0)
    assert (laser.status().emission, fake.times_lit) == (Emission.OFF, 1)
    with pytest.raises(DeviceError, match="rascan laser off"):
        laser.extend(1.0)  # The look at the status has started a new guard.
    assert laser.on(2.0, MAX_LEASE_S) == fake.output_mw


def test_cancels_a_start_that_is_waiting(plug_in, guarded):
    fake = plug_in(FakeObis, warm=False)
    laser = guarded(fake)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(laser.on, 2.0, MAX_LEASE_S)
        wait_until(lambda: fake.switched_on)
        assert switch_off(fake.driver, fake.port).confirmed
        fake.warm = True
        assert isinstance(waiting.exception(), DeviceError)
    assert fake.times_lit == 0
    assert not fake.emitting


def test_with_owner_and_guard_both_frozen_and_lit(plug_in, stack):
    fake = plug_in(FakeObis)
    owner = stack.enter_context(Owner(fake))
    assert owner.do("on") == "ok"
    freeze(owner.pid)
    freeze(owner.guard_pid)
    assert fake.emitting
    assert switch_off(fake.driver, fake.port).confirmed
    assert not fake.emitting
    os.kill(owner.pid, signal.SIGCONT)
    assert "rascan laser off" in owner.do("extend")
    assert fake.times_lit == 1


@pytest.mark.parametrize("evict", [True, False], ids=["guard ended", "guard of another user"])
def test_an_on_in_flight_does_not_light_the_laser_when_the_frozen_wake(plug_in, stack, evict):
    fake = plug_in(FakeObis)
    owner = stack.enter_context(Owner(fake))
    freeze(owner.guard_pid)
    owner.say("on")
    wait_until(lambda: unread_bytes(owner.guard_pid), "the request to be on its way")
    freeze(owner.pid)
    outcome = switch_off(fake.driver, fake.port, evict=evict)
    # A guard that was ended keeps its number until its frozen owner collects it.
    os.kill(owner.guard_pid, signal.SIGCONT)
    os.kill(owner.pid, signal.SIGCONT)
    assert outcome.confirmed
    assert ("rascan laser off" if evict else "stood still") in owner.answer()
    assert fake.times_lit == 0
    assert owner.do("on") == "ok"
    assert fake.emitting


def test_a_guard_that_cannot_be_ended_sees_the_off_and_keeps_to_it(plug_in, guarded):
    fake = plug_in(FakeObis)
    laser = guarded(fake, reply_timeout_s=SHORT_S)
    laser.on(2.0, MAX_LEASE_S)
    assert switch_off(fake.driver, fake.port, evict=False, reply_timeout_s=SHORT_S).confirmed
    with pytest.raises(DeviceError):
        laser.extend(1.0)
    assert (fake.times_lit, fake.emitting) == (1, False)


def test_another_program_on_the_port_is_named_and_left_alive(plug_in):
    fake = plug_in(FakeObis, switched_on=True)
    with serial.Serial(fake.port, exclusive=True):
        outcome = switch_off(fake.driver, fake.port)
    assert outcome.confirmed
    assert "Another program" in outcome.message
    assert not fake.emitting


@pytest.mark.parametrize(
    ("mishap", "timeout_s", "cause"),
    [
        (FakeObis.unplug, 0, "There is no port"),
        (FakeObis.fall_silent, 0, "no reply"),
        (lambda fake: setattr(fake, "stuck_on", True), SHORT_S, "yet it reports 50 mW"),
    ],
)
def test_an_off_that_is_not_confirmed_says_so(plug_in, mishap, timeout_s, cause):
    fake = plug_in(FakeObis, switched_on=True)
    mishap(fake)
    outcome = switch_off(fake.driver, fake.port, reply_timeout_s=timeout_s)
    assert not outcome.confirmed
    assert cause in outcome.message
    assert "may still be on" in outcome.message


def test_a_file_that_is_no_port_is_not_written_to(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep")
    assert "as a serial port" in switch_off("obis", str(notes)).message
    assert notes.read_text() == "keep"


def test_an_unknown_driver_is_named():
    with pytest.raises(InputError, match=r"'obsi'.*obis, cobolt, ibeam"):
        switch_off("obsi", "anywhere")
