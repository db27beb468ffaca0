"""Running under systemd: the unit, and the signs of life that its watchdog waits for."""

import getpass
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rascan.daemon.server import Address


def unit_text(home: Path, address: "Address") -> str:
    options: list[object] = ["--host", address.host, "--port", address.port]
    if address.certificate and address.key:
        options += [
            "--certificate",
            address.certificate.absolute(),
            "--key",
            address.key.absolute(),
        ]
    return (
        Path(__file__)
        .with_name("rascan.service")
        .read_text()
        .format(
            user=getpass.getuser(),
            rascan=_words(sys.executable, "-m", "rascan"),
            home=_words(home.absolute()),
            options=_words(*options),
            producers=_words(f"GENICAM_GENTL64_PATH={os.environ.get('GENICAM_GENTL64_PATH', '')}"),
        )
    )


def is_supervised() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def notify(state: str) -> None:
    """See sd_notify(3). A leading @ stands for the abstract namespace."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(state.encode(), "\0" + path[1:] if path[0] == "@" else path)


def _words(*words: object) -> str:
    """Quoted as systemd.syntax(7) has it, where % and $ would be expanded."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"})
    texts = (str(word).translate(escapes) for word in words)
    return " ".join(f'"{text}"' if {" ", "'", "\\"} & set(text) else text for text in texts)
