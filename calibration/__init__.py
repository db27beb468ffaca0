"""Dark, flat, bad pixels, scale and drift, from the frames and numbers given.

Only what measuring needs is imported here. Each step of calibrating has a module of its own.
"""

from rascan.calibration.correction import SensorCorrection

__all__ = ["SensorCorrection"]
