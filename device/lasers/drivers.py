"""The families of laser that rascan speaks to, by their names in the settings."""

from collections.abc import Mapping

from rascan.core.errors import InputError
from rascan.device.lasers.cobolt import Cobolt
from rascan.device.lasers.dialect import Dialect
from rascan.device.lasers.ibeam import IBeam
from rascan.device.lasers.obis import Obis

DRIVERS: Mapping[str, type[Dialect]] = {"obis": Obis, "cobolt": Cobolt, "ibeam": IBeam}


def dialect_named(driver: str) -> type[Dialect]:
    if driver not in DRIVERS:
        raise InputError(f"{driver!r} is not a laser driver. Choose from {', '.join(DRIVERS)}.")
    return DRIVERS[driver]
