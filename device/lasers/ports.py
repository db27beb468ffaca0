"""The serial ports of this computer, found without opening any."""

from dataclasses import dataclass
from pathlib import Path

_STABLE_NAMES = Path("/dev/serial/by-id")


@dataclass(frozen=True)
class Port:
    device: str
    """What to put in the settings: where Linux has one, the name that survives replugging."""
    description: str


def list_ports() -> list[Port]:
    """USB ports first, since lasers are usually on one."""
    from serial.tools.list_ports import comports

    stable = {str(link.resolve()): str(link) for link in _STABLE_NAMES.glob("*")}
    found = sorted(comports(), key=lambda port: (port.vid is None, port))
    return [
        Port(
            stable.get(port.device, port.device),
            ", ".join(
                part for part in (port.manufacturer, port.description) if part and part != "n/a"
            ),
        )
        for port in found
    ]
