"""`rascan init`."""

import sys
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rascan.cli.options import PATH, POSITIVE, common_options
from rascan.cli.output import print_json, progress, say
from rascan.core.errors import InputError

if TYPE_CHECKING:
    from rascan.device.genicam import FoundCamera
    from rascan.device.lasers import Port

Choices = dict[str, dict[str, object]]

_NEAR_INFRARED_NM = 785.0


@click.command()
@click.option("--simulated", is_flag=True, help="A station with no hardware, to practise on.")
@click.option("--playback", type=PATH, metavar="SCAN_FILE", help="Show a recording as the camera.")
@click.option("--laser", metavar="DRIVER", help="obis, cobolt or ibeam.")
@click.option("--port", help="The laser's serial port.")
@click.option("--power-mw", type=float, default=2.0, show_default=True)
@click.option(
    "--beam-diameter-mm",
    type=float,
    help="The beam's 1/e² diameter at the skin. A real laser is not fired without it.",
)
@click.option("--producer", type=PATH, help="The camera maker's .cti file.")
@click.option("--serial", help="The camera's, where there are several.")
@click.option("--mm-per-px", type=POSITIVE, help="The scale, if you know it.")
@common_options
def main(
    simulated: bool,
    playback: Path | None,
    laser: str | None,
    port: str | None,
    power_mw: float,
    beam_diameter_mm: float | None,
    producer: Path | None,
    serial: str | None,
    mm_per_px: float | None,
    home: Path,
    as_json: bool,
) -> None:
    """Find the cameras, list the serial ports, and write a commented station.toml.

    Nothing is sent to any port. A station.toml that is there already is left alone.
    """
    from rascan.acquisition.home import Home

    settings = Home(home).settings
    if (simulated or playback) and (
        laser or port or producer or serial or (simulated and playback)
    ):
        raise click.UsageError("Choose one of --simulated, --playback and real hardware.")
    if (simulated or playback) and mm_per_px:
        raise click.UsageError("Leave out --mm-per-px: a simulator or recording has its own scale.")
    given = (simulated, playback, laser, port, serial, mm_per_px, beam_diameter_mm)
    if settings.exists() and any(given):
        raise InputError(f"{settings} is there already. Edit it, or move it away first.")
    cameras, ports = ((), []) if simulated or playback else _search(producer)
    is_new = not settings.exists()
    if is_new:
        if simulated or playback:
            chosen = _without_hardware(playback, power_mw)
        else:
            chosen = {
                "camera": _camera(cameras, producer, serial),
                "laser": _laser(laser, port, ports) | {"power_mw": power_mw},
                "optics": {"mm_per_px": mm_per_px},
            }
        is_real = chosen["laser"].get("driver") not in (None, "simulated")
        if is_real and beam_diameter_mm is None and sys.stdin.isatty():
            beam_diameter_mm = _ask_beam_diameter_mm()
        chosen["laser"]["beam_diameter_mm"] = beam_diameter_mm
        _write(home, chosen)
        if is_real:
            _tell_skin_limit(power_mw, beam_diameter_mm)
    if as_json:
        print_json({"settings": settings, "written": is_new, "cameras": cameras, "ports": ports})
    elif not is_new:
        click.echo(f"{settings} is there already, and was left as it is.")
    elif "driver" in chosen["laser"]:
        then = "serve" if playback else "calibrate"  # a recording cannot be calibrated
        click.echo(f"Wrote {settings}. Next: `rascan doctor`, then `rascan {then}`.")
    else:
        click.echo(
            f"Wrote {settings}. Name the laser and its port in it, then run `rascan doctor`."
        )


def _search(producer: Path | None) -> tuple[tuple["FoundCamera", ...], list["Port"]]:
    from rascan.device.genicam import find_cameras
    from rascan.device.lasers import list_ports

    with progress("Looking for cameras"):
        search, ports = find_cameras(producer), list_ports()
    say("Cameras:" if search.cameras else "No camera was found.")
    for line in (
        *(f"{camera}, by {camera.producer}" for camera in search.cameras),
        *search.problems,
    ):
        say(f"  {line}")
    say("Serial ports:" if ports else "No serial port was found.")
    for port in ports:
        say(f"  {port.device}  {port.description}")
    return search.cameras, ports


def _without_hardware(playback: Path | None, power_mw: float) -> Choices:
    from rascan.acquisition.archive.scan_file import read_record
    from rascan.device.simulated import Sensor

    laser: dict[str, object] = {"driver": "simulated", "power_mw": power_mw}
    if playback:
        read_record(playback)
        return {"camera": {"driver": "playback", "recording": playback.absolute()}, "laser": laser}
    optics: dict[str, object] = {"mm_per_px": round(Sensor().mm_per_px, 6)}
    return {"camera": {"driver": "simulated"}, "laser": laser, "optics": optics}


def _camera(
    cameras: tuple["FoundCamera", ...], producer: Path | None, serial: str | None
) -> dict[str, object]:
    if serial is None and len(cameras) > 1 and sys.stdin.isatty():
        serials = click.Choice([camera.serial for camera in cameras])
        serial = click.prompt("The camera's serial number", type=serials, err=True)
    matches = [camera for camera in cameras if serial in (None, camera.serial)]
    if len(matches) == 1:
        producer, serial = matches[0].producer, matches[0].serial
    return {"driver": "genicam", "producer": producer and producer.absolute(), "serial": serial}


def _laser(driver: str | None, port: str | None, ports: list["Port"]) -> dict[str, object]:
    """The laser's settings. A port is never guessed: another instrument may be on it."""
    from rascan.device.lasers import DRIVERS

    if ports and sys.stdin.isatty():
        driver = driver or click.prompt("The laser", type=click.Choice(list(DRIVERS)), err=True)
        port = port or click.prompt("Its port", err=True)
    if port and not driver:
        raise click.UsageError("Say which --laser is on that port.")
    return {"driver": driver, "port": port} if driver else {}


def _ask_beam_diameter_mm() -> float | None:
    """The diameter as typed, or None. There is no default: a guess would set the skin limit."""
    from rascan.device.lasers.limits import HOW_TO_MEASURE, checked_beam_diameter_mm

    def parse(typed: str) -> float | None:
        if not (number := typed.strip().removesuffix("mm")):
            return None
        try:
            return checked_beam_diameter_mm(float(number))
        except InputError as error:
            raise click.BadParameter(str(error)) from error
        except ValueError as error:
            raise click.BadParameter("Type a number with a point, such as 2.5.") from error

    say(f"The power that skin may take depends on the beam. {HOW_TO_MEASURE}")
    question = "The beam's diameter in mm (Enter, if it is not measured yet)"
    answer: float | None = click.prompt(
        question, default="", show_default=False, value_proc=parse, err=True
    )
    return answer


def _tell_skin_limit(power_mw: float, beam_diameter_mm: float | None) -> None:
    """Say now if the laser may not be fired. Its wavelength is known only once it is connected."""
    from rascan.device.lasers.limits import check_power

    try:
        check_power(power_mw, _NEAR_INFRARED_NM, beam_diameter_mm=beam_diameter_mm)
    except InputError as error:
        say(str(error))


def _write(home: Path, chosen: Choices) -> None:
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.settings import Settings
    from rascan.acquisition.settings_template import settings_text
    from rascan.core.files import write_atomically

    text = settings_text(chosen)
    Settings.of(**tomllib.loads(text))
    with Archive(home, create=True) as archive:
        write_atomically(archive.home.settings, text.encode())
