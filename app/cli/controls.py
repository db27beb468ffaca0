"""How a command reaches the station: through the daemon if one runs, and otherwise directly."""

import json
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from rascan.acquisition.home import Home
from rascan.core.errors import DeviceError, RascanError
from rascan.core.plain import plain

if TYPE_CHECKING:
    from rascan.acquisition.station import Station

Json = dict[str, Any]

_LONGEST_COMMAND_S = 600.0
"""A cold laser can take minutes to warm up."""
_STOP_S = 5.0


class Controls(Protocol):
    """A station's commands, with the requests and answers of the API."""

    def scan(self, **request: object) -> Json: ...

    def warnings(self, **request: object) -> list[str]: ...

    def calibrate(self, **request: object) -> Json: ...

    def diagnose(self) -> list[Json]: ...


@contextmanager
def controls(path: Path) -> Iterator[Controls]:
    if daemon := running_daemon(Home(path)):
        yield daemon
        return
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.station import Station

    with Archive(path) as archive, Station(archive) as station:
        yield _Direct(station)


def running_daemon(home: Home) -> "Daemon | None":
    if home.daemon_address.exists() and home.is_claimed():
        with suppress(FileNotFoundError):  # it has just ended
            return Daemon(home)
    return None


class Daemon:
    def __init__(self, home: Home) -> None:
        self._address = json.loads(home.daemon_address.read_bytes())
        self._token = home.token.read_text().strip()

    def scan(self, **request: object) -> Json:
        return dict(self._command("scans", request | {"request_id": secrets.token_hex(8)}))

    def warnings(self, **request: object) -> list[str]:
        return list(self._command("scans/warnings", request))

    def calibrate(self, **request: object) -> Json:
        return dict(self._command("calibration", request))

    def diagnose(self) -> list[Json]:
        return list(self._command("doctor", None))

    def stop(self) -> Json:
        """Stop the station, and return its status."""
        return dict(self._post("stop", None, _STOP_S))

    def _command(self, route: str, request: Json | None) -> Any:
        try:
            return self._post(route, request, _LONGEST_COMMAND_S)
        except KeyboardInterrupt:
            self.stop()
            raise

    def _post(self, route: str, request: Json | None, timeout_s: float) -> Any:
        import httpx

        # Only the daemon's own certificate will do, under whatever name it was issued.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if certificate := self._address["certificate"]:
            trust.load_verify_locations(certificate)
            trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            trust.check_hostname = False
        try:
            response = httpx.post(
                f"{self._address['url']}/api/{route}",
                content=json.dumps(request or {}),
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "Rascan-Via": "command",
                    "Content-Type": "application/json",
                },
                timeout=timeout_s,
                verify=trust,
                trust_env=False,  # a proxy has no business with the token
            )
        except httpx.TransportError as error:
            raise DeviceError(
                f"The daemon at {self._address['url']} gave no answer ({error}). "
                "`rascan list` shows whether anything was stored."
            ) from error
        if response.is_error:
            raise RascanError(response.json()["detail"])
        return response.json()


class _Direct:
    def __init__(self, station: "Station") -> None:
        self._station = station

    def scan(self, **request: object) -> Json:
        from rascan.acquisition.followup.outcome import outcome
        from rascan.acquisition.requests import ScanRequest

        scan = self._station.scan(ScanRequest.of(**request))
        return dict(plain(outcome(self._station.archive, scan)))

    def warnings(self, **request: object) -> list[str]:
        from rascan.acquisition.requests import JointRequest

        return self._station.warnings(JointRequest.of(**request))

    def calibrate(self, **request: object) -> Json:
        from rascan.acquisition.requests import CalibrationRequest

        return dict(plain(self._station.calibrate(CalibrationRequest.of(**request))))

    def diagnose(self) -> list[Json]:
        return list(plain(self._station.diagnose()))
