"""Where the daemon listens, and the names by which browsers may reach it."""

from dataclasses import dataclass
from pathlib import Path

from rascan.core.errors import InputError
from rascan.core.hosts import ip_of, is_loopback

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 0
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise InputError("TLS needs both --certificate and --key.")
        if not (is_loopback(self.host) or self.certificate):
            raise InputError(f"Listening on {self.host} needs TLS: give --certificate and --key.")
        if not self.host or ((ip := ip_of(self.host)) and ip.is_unspecified):
            raise InputError("Give as --host the one name or address that browsers will use.")

    def origins(self, port: int) -> list[str]:
        """The daemon's origins, as browsers write them. The first is the one to print."""
        scheme, usual_port = ("https", 443) if self.certificate else ("http", 80)
        own = f"[{self.host}]" if ":" in self.host else self.host.lower()
        names = (own, *_LOOPBACK_NAMES) if is_loopback(self.host) else (own,)
        return [f"{scheme}://{name}{'' if port == usual_port else f':{port}'}" for name in names]
