"""Dark, flat, bad pixels, scale and drift, from the frames and numbers given."""

from rascan.calibration.correction import SensorCorrection

__all__ = ["SensorCorrection"]
