"""`rascan calibrate`."""

from pathlib import Path
from typing import Literal

import click

from rascan.acquisition.archive import Archive
from rascan.acquisition.followup.judging import Judging
from rascan.acquisition.home import Home
from rascan.acquisition.requests import Step
from rascan.acquisition.settings import read_settings
from rascan.acquisition.station.procedures import (
    FULL_CALIBRATION,
    INSTRUCTIONS,
    REPEATS_INSTRUCTION,
    REPEATS_SCANS,
)
from rascan.calibration.target import RULER_MM, target_svg
from rascan.classify.change import SCALE_INPUTS
from rascan.cli.controls import Controls, Json, controls
from rascan.cli.destinations import check_outputs
from rascan.cli.options import PATH, POSITIVE, common_options
from rascan.cli.output import print_json, print_table, progress, say
from rascan.core.errors import InputError, RascanError
from rascan.core.files import write_atomically


@click.command()
@click.argument(
    "step",
    metavar="[STEP]",
    type=click.Choice([*INSTRUCTIONS, "repeats", "target"], case_sensitive=False),
    required=False,
)
@click.option("--phantom", metavar="NAME", help="As written on it.  [default: the reference's]")
@click.option("--ruler-mm", type=POSITIVE, default=RULER_MM, help="The target's, as printed.")
@click.option("--anew", is_flag=True, help="Replace the reference; scans will not compare across.")
@click.option("--subject", help="For repeats: the volunteer's pseudonym.")
@click.option("--joint", default="R-PIP2", show_default=True, help="For repeats.")
@click.option("--circumference-mm", type=float, help="For repeats.")
@click.option("--output", type=PATH, default="scale-target.svg", help="For the target.")
@click.option("--operator", metavar="NAME", help="Who calibrates.")
@click.option("--yes", is_flag=True, help="All is in place: do not wait for Enter.")
@common_options
def main(
    step: Step | Literal["repeats", "target"] | None,
    subject: str | None,
    joint: str,
    circumference_mm: float | None,
    output: Path,
    yes: bool,
    home: Path,
    as_json: bool,
    **details: object,
) -> None:
    """Walk through the whole calibration, or do one STEP of it.

    \b
    target     Write the scale target, to be printed first.
    dark       Offset, noise and hot pixels, with the lens capped.
    flat       Uneven response, from the diffuser.
    linearity  Whether counts follow exposure.
    scale      Millimetres per pixel, from the printed target.
    reference  The phantom that drift is measured against.
    check      The daily check against that phantom.
    bridge     Carry the reference over to a new phantom, laser or camera.
    repeats    The station's repeatability, from one finger put in again and again.
    """
    if step == "target":
        check_outputs([], [output])
        write_atomically(output, target_svg().encode())
        printing = f"Wrote {output}. Print it at 100%, and measure its ruler."
        return print_json({"file": output}) if as_json else click.echo(printing)
    camera = read_settings(Home(home).settings).camera
    waits = not yes and camera is not None and camera.driver == "genicam"
    with controls(home) as station:
        if step == "repeats":
            if not (subject and circumference_mm):
                raise click.UsageError("Repeats need a --subject and their --circumference-mm.")
            where = {"subject": subject, "joint": joint, "circumference_mm": circumference_mm}
            last = _repeat(station, waits, where | {"operator": details["operator"]})
            return _print_repeatability(home, last, as_json)
        results = [_do(station, step or FULL_CALIBRATION[0], waits, not step, as_json, details)]
        while not step and (following := results[-1]["next_step"]):
            results.append(_do(station, following, waits, True, as_json, details))
    if as_json:
        print_json(results[0] if step else results)
    if not results[-1]["passed"]:
        raise click.ClickException(results[-1]["message"])
    return None


def _do(
    station: Controls, step: Step, waits: bool, may_retry: bool, as_json: bool, details: Json
) -> Json:
    while True:
        if waits:
            _wait(f"{step.capitalize()}: {INSTRUCTIONS[step]}")
        try:
            with progress(step.capitalize()):
                result = station.calibrate(step=step, **details)
        except RascanError as error:
            if not (waits and may_retry):
                raise
            say(f"{error} Try again, or stop with Ctrl-C: the steps so far are kept.")
        else:
            if result["passed"] and not as_json:
                click.echo(f"{step.capitalize()}: {result['message']}")
            return result


def _repeat(station: Controls, waits: bool, request: Json) -> Json:
    """Take the repeat scans, and return the last."""
    wanted, good = REPEATS_SCANS, 0
    for _ in range(2 * wanted):
        if waits:
            _wait(f"Scan {good + 1} of {wanted}. {REPEATS_INSTRUCTION}")
        with progress("Scanning"):
            scan = station.scan(**request)
        good += scan["ok"]
        if good == wanted:
            return scan
        if not scan["ok"]:
            say(f"Refused. {' '.join(scan['problems'])}")
    raise InputError(f"Only {good} of {2 * wanted} scans could be measured. Run `rascan doctor`.")


def _print_repeatability(home: Path, scan: Json, as_json: bool) -> None:
    with Archive(home) as archive:
        setup = archive.view.scan(scan["id"]).setup
        spread = Judging(archive).repeatability(setup.station, setup.is_real)
    if spread is None:
        raise InputError(
            "These repeats give no figure yet: in a blinded study their visit must be graded "
            "first, and the calibration must not change during the series."
        )
    limits = spread.smallest_detectable()
    if as_json:
        return print_json(spread.to_json() | {"smallest_detectable": limits})
    click.echo(f"From the station's latest {spread.repeats} repeats:")
    return print_table(
        ("feature", "standard deviation", "smallest detectable change"),
        (
            (
                name,
                *(
                    format(size, ".1%" if name in SCALE_INPUTS else ".3f")
                    for size in (sd, limits[name])
                ),
            )
            for name, sd in spread.sd.items()
        ),
    )


def _wait(instruction: str) -> None:
    click.prompt(f"{instruction} Then press Enter", "", show_default=False, err=True)
