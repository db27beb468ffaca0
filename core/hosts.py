"""What a host's name or address says by itself, without asking the network."""

import ipaddress
from contextlib import suppress


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The host as an IP address; None if it is a name."""
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def is_loopback(host: str) -> bool:
    """Whether what is sent to the host stays on this computer."""
    return ip.is_loopback if (ip := ip_of(host)) else host == "localhost"
