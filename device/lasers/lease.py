"""The three clocks that end light: the owner's heartbeat, the lease, and the on-time."""

import math

from rascan.core.errors import DeviceError
from rascan.device.lasers.limits import MAX_ON_S, check_lease
from rascan.device.lasers.messages import SILENCE_S


class LeaseOverError(DeviceError):
    """Light ended in the ordinary way, so the laser may stay ready for the next exposure."""


class Lease:
    """Runs from a request for light until that light is gone. Times are `time.monotonic()`."""

    def __init__(self, asked_at: float, listening_since: float) -> None:
        self._heard_at = asked_at
        self._listening_since = listening_since
        self._lit_at = math.inf
        self._ends_at = math.inf
        self.settled = False
        """Whether the light has reached its power."""

    def hear(self, sent_at: float, now: float) -> None:
        """Note a sign of life. One that follows a silence comes too late to mend it."""
        self.check(now)
        if sent_at - self._heard_at > SILENCE_S:
            raise _frozen()
        self._heard_at = max(self._heard_at, sent_at)

    def allow(self, for_s: float, since: float) -> None:
        check_lease(for_s)
        self._lit_at = min(self._lit_at, since)
        self._ends_at = since + for_s

    def check(self, now: float) -> None:
        """Raise the reason why there may be no light now, if there is one."""
        # A guard that has only just started finds old beats waiting, through nobody's fault.
        if now - max(self._heard_at, self._listening_since) > SILENCE_S:
            raise _frozen()
        if now - self._lit_at > MAX_ON_S:
            raise LeaseOverError(
                f"The laser was switched off after {MAX_ON_S / 60:g} minutes of unbroken light."
            )
        if now > self._ends_at:
            if not self.settled:
                raise DeviceError("The laser did not reach its set power in the time allowed.")
            raise LeaseOverError("The laser was switched off because its time ran out.")


def _frozen() -> DeviceError:
    return DeviceError(
        f"The laser was switched off because rascan stood still for over {SILENCE_S:g} s. If it "
        "was not suspended, the computer is too busy."
    )
