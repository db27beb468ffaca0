"""The commented `station.toml` that `rascan init` writes."""

import json
from collections.abc import Mapping

from rascan.acquisition.protocol import Protocol

_PREAMBLE = "# A rascan station. A line that starts with # is off. `rascan doctor` checks the rest."

# table: {key: (example, comment)}
_KEYS: dict[str, dict[str, tuple[object, str]]] = {
    "camera": {
        "driver": ("genicam", 'One of "genicam", "simulated", "playback".'),
        "producer": ("/opt/vendor/producer.cti", "Else those on GENICAM_GENTL64_PATH are tried."),
        "serial": ("12345678", "Needed only where there are several cameras."),
        "pixel_format": ("Mono12", "Else the deepest that the camera has."),
        "gain_db": (0.0, "Exposure is set for each scan; gain is not."),
        "recording": ("scan.ome.tif", "The scan file that playback shows."),
    },
    "laser": {
        "driver": ("obis", 'One of "obis", "cobolt", "ibeam", "simulated".'),
        "port": ("/dev/ttyUSB0", "`rascan init` lists the ports."),
        "power_mw": (2.0, "Power above the beam's skin limit is refused."),
        "beam_diameter_mm": (0.7, "Measure it: 1/e², at the skin. A real laser needs it."),
        "wavelength_nm": (785.0, "From its label, for a laser that does not tell."),
    },
    "optics": {
        "mm_per_px": (0.03, "Until `rascan calibrate` has measured the scale."),
        "rotation_deg": (0, "The turn to the left that brings the fingertip to the right."),
        "mirrored": (False, "A left-right flip, after that turn."),
    },
    "study": {
        "joints": (Protocol().joints, "Those of a first visit, in order."),
        "placements": (1, "Scans of each joint at a visit. Their mean is its reading."),
        "blinded": (False, "Hide a visit's results until all its joints are graded."),
        "graders": (1, "Or 2, who grade independently."),
    },
}
_REST_OF_STUDY = """\
# visits = [                        # Days count from the visit of day 0.
#   { name = "baseline", day = 0 },
#   { name = "week 12", day = 84, window_days = 14 },
# ]

# [study.fields.crp]                # A clinical field. Give each one a table.
# level = "visit"                   # Or "subject", or "joint".
# type = "number"                   # Or "integer", "text", "date", "boolean", "choice".
# range = [0, 500]
# unit = "mg/L"
"""


def settings_text(chosen: Mapping[str, Mapping[str, object]]) -> str:
    """Every setting with its explanation: those chosen are on, the others are examples."""
    lines = [_PREAMBLE]
    for table, keys in _KEYS.items():
        values = {key: value for key, value in chosen.get(table, {}).items() if value is not None}
        lacks_driver = "driver" in keys and "driver" not in values
        lines += ["", f"{'# ' * lacks_driver}[{table}]"]
        for key, (example, comment) in keys.items():
            is_off = lacks_driver or key not in values
            value = json.dumps(values.get(key, example), default=str, ensure_ascii=False)
            lines.append(f"{'# ' * is_off}{key} = {value}".ljust(34) + f"  # {comment}")
    return "\n".join([*lines, _REST_OF_STUDY])
