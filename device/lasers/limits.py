"""How much light skin may take, and what class of laser a power makes.

The figures are those of IEC 60825-1 for continuous light. They guide the design; a laser safety
officer must still confirm them against the standard.
"""

import math

from rascan.core.errors import InputError
from rascan.device.laser import LaserInfo

WAVELENGTH_RANGE_NM = (400.0, 1400.0)
"""Where the limits below hold. Outside it they are lower, and no power is allowed."""

MAX_LEASE_S = 10.0
"""The most light that one `on` or `extend` can ask for."""

MAX_ON_S = 600.0
"""The most light between two offs, however often it is extended."""

_APERTURE_CM2 = math.pi * 0.35**2 / 4
# The formula for short exposures ends, at 10 s, 2% below the one for long ones: take the lower.
_SKIN_MW_PER_CM2 = min(1100 * 10**0.25 / 10, 200)


def skin_limit_mw(*wavelengths_nm: float | None) -> float:
    """The power that may fall on any 3.5 mm circle of skin for as long as it likes.

    An unknown wavelength gets the lowest limit. Of several claims about one laser's wavelength the
    strictest counts, so that a setting can lower the limit and never raise it.
    """
    factor = min(map(_wavelength_factor, wavelengths_nm), default=1.0)
    return _SKIN_MW_PER_CM2 * _APERTURE_CM2 * factor


def check_power(power_mw: float, *wavelengths_nm: float | None) -> None:
    """Refuse a power that is not a positive number, or is more than skin may take."""
    if not power_mw > 0:
        raise InputError(f"The laser power must be a number above 0 mW, not {power_mw:g}.")
    strictest_nm = min(wavelengths_nm, key=skin_limit_mw, default=None)
    if power_mw > (limit_mw := skin_limit_mw(strictest_nm)):
        where = "for an unknown wavelength" if strictest_nm is None else f"at {strictest_nm:g} nm"
        raise InputError(
            f"{power_mw:g} mW is above the skin limit of {rounded_down(limit_mw):g} mW "
            f"{where}. Lower power_mw and lengthen the exposure; no setting lifts the limit."
        )


def check_setpoint(power_mw: float, info: LaserInfo, stated_nm: float | None = None) -> None:
    """Refuse a power that is more than skin may take, or that this laser cannot give."""
    check_power(power_mw, *claimed_wavelengths_nm(info, stated_nm))
    if not info.min_power_mw <= power_mw <= info.max_power_mw:
        raise InputError(
            f"This laser gives {info.min_power_mw:g} to {info.max_power_mw:g} mW, not "
            f"{power_mw:g} mW. Change power_mw."
        )


def claimed_wavelengths_nm(info: LaserInfo, stated_nm: float | None) -> tuple[float | None, ...]:
    """The laser's own word, even if that is "unknown", and the settings' if they give one."""
    return (info.wavelength_nm,) if stated_nm is None else (info.wavelength_nm, stated_nm)


def check_lease(for_s: float) -> None:
    """Refuse to lend light for no time, or for too long at once."""
    if not 0 < for_s <= MAX_LEASE_S:
        raise InputError(
            f"Light is lent for up to {MAX_LEASE_S:g} s at a time, not for {for_s:g} s."
        )


def laser_class(power_mw: float, wavelength_nm: float | None) -> str:
    """The bare beam's class: 1, 2, 3R, 3B or 4. An unknown wavelength gets the worst case."""
    blue = wavelength_nm is None or wavelength_nm < 500
    visible = wavelength_nm is not None and wavelength_nm <= 700
    invisible_mw = 0.39 * _wavelength_factor(wavelength_nm)
    ceilings_mw = {
        # Blue light also harms the retina chemically, at down to a tenth of the power.
        "1": invisible_mw / 10 if blue else invisible_mw,
        "2": 1.0 if visible else 0.0,
        "3R": 5.0 if visible else 5 * invisible_mw,
        "3B": 500.0,
    }
    return next((name for name, ceiling_mw in ceilings_mw.items() if power_mw <= ceiling_mw), "4")


def rounded_down(limit_mw: float) -> float:
    """A limit for showing: whoever types it in is not refused."""
    return math.floor(limit_mw * 10) / 10


def _wavelength_factor(wavelength_nm: float | None) -> float:
    """C4 of the standard: tissue absorbs less in the near infrared, so it may take more."""
    if wavelength_nm is None:
        return 1.0
    low_nm, high_nm = WAVELENGTH_RANGE_NM
    if not low_nm <= wavelength_nm <= high_nm:
        raise InputError(
            f"rascan knows safe powers for {low_nm:g} to {high_nm:g} nm only, and will not fire a "
            f"laser of {wavelength_nm:g} nm."
        )
    return min(max(math.pow(10, 0.002 * (wavelength_nm - 700)), 1.0), 5.0)
