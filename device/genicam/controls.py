"""The known, linear state of a camera, under the standard node names and the older ones."""

import math
from contextlib import suppress

from rascan.core.errors import DeviceError
from rascan.device.genicam.messages import Setting
from rascan.device.genicam.nodes import VENDOR_ERRORS, Nodes
from rascan.device.genicam.pixel_formats import GROUP_PX, PixelFormat

NOMINAL_EXPOSURE_MS = 1.0
"""Reported for a camera that does not tell its exposure."""

_LINEAR: dict[str, Setting] = {
    "SequencerMode": False,
    "AcquisitionMode": "Continuous",
    "AcquisitionFrameRateEnable": False,  # A set rate caps the exposure.
    "ChunkModeActive": False,
    "ImageCompressionMode": False,
    "TestPattern": False,
    "TestImageSelector": False,
    "ExposureAuto": False,
    "ExposureMode": "Timed",
    "GainAuto": False,
    "BlackLevelAuto": False,
    "GammaEnable": False,
    "GammaEnabled": False,
    "LUTEnable": False,
    "DigitalShift": 0,
    "SharpeningEnable": False,
    "ReverseX": False,
    "ReverseY": False,
    "BinningHorizontal": 1,
    "BinningVertical": 1,
    "DecimationHorizontal": 1,
    "DecimationVertical": 1,
}
_EXPOSURE_NODES = ("ExposureTime", "ExposureTimeAbs", "ExposureTimeRaw")
_GAIN_NODES = ("Gain", "GainAbs", "GainRaw")
_RECORDED = (
    *("DeviceVendorName", "DeviceFirmwareVersion", "DeviceVersion"),
    *("PixelFormat", "Width", "Height", "OffsetX", "OffsetY", "TriggerMode", "TriggerSource"),
    *("Gamma", "BlackLevel", "BlackLevelRaw"),
    *_EXPOSURE_NODES,
    *_GAIN_NODES,
    *_LINEAR,
)

# Sensors round exposure to whole rows and gain to their own steps, without declaring either.
_EXPOSURE_SLACK = 0.02
_EXPOSURE_SLACK_US = 100.0
_GAIN_SLACK_DB = 0.5


def make_linear(nodes: Nodes) -> None:
    """Undo whatever the last user left behind."""
    # A program that crashed leaves the camera streaming, with its format locked.
    with suppress(*VENDOR_ERRORS):
        if nodes.is_writable("AcquisitionStop"):
            nodes.get("AcquisitionStop").execute()
        nodes.put_nearest("TLParamsLocked", 0, slack=1)
    for name, value in _LINEAR.items():
        nodes.put(name, value)
    if not nodes.first("GammaEnable", "GammaEnabled"):
        nodes.put("Gamma", 1.0)
    nodes.put("GainSelector", "All")


def use_software_trigger(nodes: Nodes) -> bool:
    """Switch every trigger off, and then the software's on if the camera has one."""
    selectors = nodes.choices("TriggerSelector")
    for selector in selectors:
        nodes.put("TriggerSelector", selector)
        nodes.put("TriggerMode", "Off")
    nodes.put("TriggerMode", "Off")
    if selectors:
        per_frame = [name for name in ("FrameStart", "ExposureStart") if name in selectors]
        if not per_frame:
            return False
        nodes.put("TriggerSelector", per_frame[0])
    if "Software" not in nodes.choices("TriggerSource") or "On" not in nodes.choices("TriggerMode"):
        return False
    nodes.put("TriggerSource", "Software")
    nodes.put("TriggerMode", "On")
    return True


def use_whole_sensor(nodes: Nodes, pixel_format: PixelFormat) -> tuple[int, int]:
    """Set the format and the largest image, and return its height and width."""
    nodes.put("PixelFormat", pixel_format.name)
    nodes.put_nearest("OffsetX", 0)
    nodes.put_nearest("OffsetY", 0)
    nodes.put_nearest("Height", math.inf)
    nodes.put_nearest("Width", math.inf)
    if pixel_format.is_packed and nodes.read("Width") % GROUP_PX:
        # Rows would end in mid-byte, and cameras differ on where the next one then begins.
        width = nodes.get("Width")
        fitting = [px for px in range(width.min, width.max + 1, width.inc) if px % GROUP_PX == 0]
        if not fitting or not nodes.is_writable("Width"):
            raise DeviceError(f"{pixel_format.name} needs a width that divides by {GROUP_PX}.")
        nodes.put("Width", fitting[-1])
    return nodes.read("Height"), nodes.read("Width")


def full_scale(nodes: Nodes, pixel_format: PixelFormat) -> int:
    """Less than the format holds where the camera says so, as with 12 bits sent as Mono16."""
    largest = (1 << pixel_format.depth_bits) - 1
    if nodes.is_readable("PixelDynamicRangeMax"):
        return min(int(nodes.read("PixelDynamicRangeMax")), largest) or largest
    return largest


def recorded_settings(nodes: Nodes) -> dict[str, Setting]:
    return {name: nodes.read(name) for name in _RECORDED if nodes.is_readable(name)}


class Exposure:
    """Exposure time in milliseconds and gain in decibels, whatever the camera calls them."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._time = nodes.first(*_EXPOSURE_NODES)
        self._gain = nodes.first(*_GAIN_NODES)
        self._unit_us = 1.0
        if self._time == "ExposureTimeRaw" and nodes.is_readable("ExposureTimeBaseAbs"):
            self._unit_us = nodes.read("ExposureTimeBaseAbs")
        self._gain_is_db = False
        if self._gain and not nodes.is_integer(self._gain):
            gain = nodes.get(self._gain)
            # A unitless gain that starts at 1 is a factor.
            self._gain_is_db = gain.unit.lower() == "db" or (not gain.unit and gain.min <= 0)

    @property
    def time_ms(self) -> float:
        if self._time is None:
            return NOMINAL_EXPOSURE_MS
        return self._in_ms(self._nodes.read(self._time))

    @property
    def range_ms(self) -> tuple[float, float]:
        if self._time is None or not self._nodes.is_writable(self._time):
            return self.time_ms, self.time_ms
        node = self._nodes.get(self._time)
        return self._in_ms(node.min), self._in_ms(node.max)

    @property
    def gain_db(self) -> float:
        return float(self._nodes.read(self._gain)) if self._gain and self._gain_is_db else 0.0

    def set(self, time_ms: float, gain_db: float) -> None:
        if self._time:
            time_us = min(time_ms, self.range_ms[1]) * 1e3
            slack_us = max(_EXPOSURE_SLACK * time_us, _EXPOSURE_SLACK_US)
            self._nodes.put_nearest(self._time, time_us / self._unit_us, slack_us / self._unit_us)
        if self._gain and self._gain_is_db:
            self._nodes.put_nearest(self._gain, gain_db, _GAIN_SLACK_DB)
        elif self._gain:
            # Raw steps mean something else on every model. The lowest is a known state: 0 dB.
            self._nodes.put_nearest(self._gain, -math.inf, slack=0.01)

    def _in_ms(self, value: float) -> float:
        return value * self._unit_us / 1e3
