"""A serial laser as the station sees it: light on loan from a guard process."""

import threading
import time
from contextlib import suppress
from typing import Any, Self

from rascan.core.errors import DeviceError, InputError
from rascan.device.laser import Emission, LaserInfo, LaserStatus
from rascan.device.lasers.drivers import dialect_named
from rascan.device.lasers.findings import Finding
from rascan.device.lasers.guard_process import GuardProcess
from rascan.device.lasers.limits import check_lease, skin_limit_mw
from rascan.device.lasers.link import REPLY_TIMEOUT_S
from rascan.device.lasers.messages import Setup

START_TIMEOUT_S = 200.0
"""A cold Cobolt takes three minutes to settle."""


class GuardedLaser:
    """Implements `Laser`. The guard has the port, checks every request, and keeps every clock.

    `wavelength_nm` is what the settings claim; it can lower the skin limit, never raise it.
    Without `beam_diameter_mm` (1/e², at the skin) the laser is kept dark, and every `on` refused.
    """

    def __init__(
        self,
        driver: str,
        port: str,
        *,
        wavelength_nm: float | None = None,
        beam_diameter_mm: float | None = None,
        reply_timeout_s: float = REPLY_TIMEOUT_S,
        start_timeout_s: float = START_TIMEOUT_S,
    ) -> None:
        dialect_named(driver)
        skin_limit_mw(wavelength_nm)
        self._setup = Setup(
            driver, str(port), wavelength_nm, beam_diameter_mm, reply_timeout_s, start_timeout_s
        )
        self._lock = threading.Lock()
        self._closed = False
        self._guard = GuardProcess(self._setup, LaserStatus(Emission.UNKNOWN), None)
        self._lender = self._guard
        """The guard that was last asked for light. If it has ended, it knows why that went out."""
        try:
            self._request("connect")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def info(self) -> LaserInfo:
        """The identity of the laser that was last on the port."""
        assert self._guard.info is not None
        return self._guard.info

    @property
    def guard_pid(self) -> int:
        return self._guard.pid

    def status(self) -> LaserStatus:
        """The guard's last look, with no wait: it looks each second, and oftener when lit."""
        with self._lock:
            return self._living_guard().status

    def on(self, power_mw: float, for_s: float) -> float:
        """Wait for steady light and return the setpoint as read back.

        The lease runs from the first light. If the laser is lit, this changes its power.
        """
        try:
            return float(self._request("on", power_mw=float(power_mw), for_s=float(for_s)))
        except (DeviceError, InputError):
            raise
        except BaseException:
            # After Ctrl-C during a warm-up, the light would otherwise come with nobody waiting.
            with suppress(DeviceError):
                self.stop()
            raise

    def extend(self, for_s: float) -> None:
        check_lease(for_s)
        self._lender.submit("extend", time.monotonic(), for_s=float(for_s))()

    def off(self) -> None:
        self._darken("off")

    def stop(self) -> None:
        self._darken("stop")

    def findings(self) -> tuple[Finding, ...]:
        """The laser's readiness and its own safety settings, each with what to do about it."""
        return tuple(Finding(**finding) for finding in self._request("findings"))

    def close(self) -> None:
        """Switch off, and end the guard.

        It never raises. If off could not be confirmed, `status` stays unknown.
        """
        with self._lock:
            self._closed = True
        self._guard.quit()

    def _darken(self, op: str) -> None:
        guard = self._guard
        try:
            self._request(op)
        except DeviceError:
            # A guard that ends has switched off, or we have for it.
            if not (guard.ended.is_set() and self._guard.status.emission is Emission.OFF):
                raise

    def _request(self, op: str, **arguments: float) -> Any:
        asked_at = time.monotonic()
        with self._lock:
            if self._closed:
                raise DeviceError("The connection to the laser has been closed.")
            guard = self._living_guard()
            if op == "on":
                self._lender = guard
            result = guard.submit(op, asked_at, **arguments)
        return result()

    def _living_guard(self) -> GuardProcess:
        if self._guard.ended.is_set() and not self._closed:
            self._guard = GuardProcess(self._setup, self._guard.status, self._guard.info)
        return self._guard
