"""Switching a laser off without its guard's help."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass

from rascan.core.errors import BusyError, DeviceError
from rascan.device.lasers.darkness import UNCONFIRMED, connect_dark
from rascan.device.lasers.dialect import Dialect
from rascan.device.lasers.drivers import dialect_named
from rascan.device.lasers.eviction import evict_guard
from rascan.device.lasers.link import REPLY_TIMEOUT_S, Link
from rascan.device.lasers.messages import SILENCE_S

_ATTEMPTS = 3
_COURTESY_S = 0.25
"""Whoever has the port just after a guard's death is switching off too: do not talk over them."""


@dataclass(frozen=True)
class SwitchedOff:
    confirmed: bool
    message: str


def switch_off(
    driver: str, port: str, *, evict: bool = True, reply_timeout_s: float = REPLY_TIMEOUT_S
) -> SwitchedOff:
    """Make the laser dark, whoever has its port and whatever state they are in.

    The port's guard is ended, so its owner's request for light fails, and only a new one can
    light the laser again. With `evict` false, a guard is left alive.
    """
    family = dialect_named(driver)
    try:
        link, shared = _seize(family, port, evict, reply_timeout_s)
        with closing(link):
            # A program that shares the port can take our replies, so one failure says little.
            for _ in range(_ATTEMPTS - 1):
                with suppress(DeviceError):
                    connect_dark(family, link)
                    break
            else:
                connect_dark(family, link)
    except DeviceError as error:
        return SwitchedOff(False, f"{error} {UNCONFIRMED}")
    note = " Another program has its port open, and can light it again." if shared else ""
    return SwitchedOff(True, f"The laser on {port} is off.{note}")


def _seize(family: type[Dialect], port: str, evict: bool, timeout_s: float) -> tuple[Link, bool]:
    """The port, and whether it is shared with a program that would not leave."""
    # A guard that cannot be ended refuses any request that it has sat on for this long. So once
    # the wait is over, nothing that was asked before it can still light the laser.
    began = time.monotonic()
    shouted = False
    while (waited_s := time.monotonic() - began) < SILENCE_S + 0.2:
        if evict:
            evict_guard(port)
        with suppress(BusyError):
            return Link(port, timeout_s=timeout_s), False
        if waited_s > _COURTESY_S and not shouted:
            shouted = True
            with suppress(DeviceError), closing(Link(port, exclusive=False)) as link:
                dialect = family(link)
                dialect.shout(dialect.off_commands)
        time.sleep(0.005)
    return Link(port, exclusive=False, timeout_s=timeout_s), True
