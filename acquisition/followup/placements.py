"""The query on a placement that is far from its fellows."""

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.catalogue import Catalogue
from rascan.acquisition.followup.comparability import averaged
from rascan.acquisition.records import Scan, repeat_groups
from rascan.classify import Repeatability, demo_model

LATEST_REPEATS = 60
"""Enough for a steady estimate, and few enough to follow a change of operator or habit."""
_ENOUGH_REPEATS = 12
"""With fewer, the station's own scatter is too uncertain to show even another finger."""


def placement_query(archive: Archive, visit_id: str, joint: str) -> str | None:
    """What to ask the operator, if one of the joint's placements is far from the others.

    It reads beneath the blinding, since it tells nothing of how the joint is.
    """
    visit = archive.catalogue.visit(visit_id)
    if visit is None or len(placed := visit.placed.get(joint, ())) < 2:
        return None
    readings = averaged(placed[0])
    if len(readings) < len(placed):
        return (
            f"The placements of {joint} were not all measured alike, so its reading rests on "
            f"{len(readings)} of {len(placed)}. Retake the others."
        )
    values, scatter = [scan.values for scan in placed], _scatter(archive.catalogue, placed[0])
    strays = {
        number: name
        for number in range(1, len(values) + 1)
        if (name := scatter.stray([*values[: number - 1], *values[number:], values[number - 1]]))
    }
    if not strays:
        return None
    number, name = strays.popitem()
    is_tape = name == "circumference"
    where = f" in {name}" if is_tape or not archive.view.scan(placed[0].id).hidden else ""
    remedy = "Check the tape, and correct" if is_tape else "Check the finger, and retake"
    if strays:
        return (
            f"The placements of {joint} differ{where} by far more than placements usually do. "
            f"{remedy} the one that was wrong."
        )
    return f"Placement {number} of {joint} is far from the others{where}. {remedy} it."


def _scatter(records: Catalogue, scan: Scan) -> Repeatability:
    """The scatter of the station's other joints, or the simulator's until there are enough."""
    repeated = records.repeated_scans(scan.setup.station, scan.setup.is_real, LATEST_REPEATS)
    others = (s for s in repeated if (s.visit_id, s.joint) != (scan.visit_id, scan.joint))
    own = Repeatability.from_repeats(repeat_groups(others))
    scatter = own if own and own.repeats >= _ENOUGH_REPEATS else demo_model().repeatability
    assert scatter is not None
    return scatter
