"""`rascan laser off`. It must work when all else is broken, so it opens no catalogue."""

from contextlib import suppress
from pathlib import Path

import click

from rascan.acquisition.home import Home
from rascan.cli.controls import running_daemon
from rascan.cli.options import common_options
from rascan.cli.output import print_json
from rascan.core.errors import DeviceError, RascanError
from rascan.device.lasers import SwitchedOff, switch_off

_UNNAMED = (
    "The station's settings name no laser, so none was switched off. Turn the laser's key, or "
    "give its --driver and --port."
)


@click.group()
def main() -> None:
    """Switch the laser off, whatever else is running."""


@main.command()
@click.option("--driver", help="With --port, in place of the station's settings.")
@click.option("--port", help="The laser's serial port.")
@common_options
def off(driver: str | None, port: str | None, home: Path, as_json: bool) -> None:
    """Switch the laser off, and end any scan or preview. It stays off until asked for again.

    The exit status is 0 only if the laser has confirmed that it is dark.
    """
    if bool(driver) != bool(port):
        raise click.UsageError("Give both --driver and --port, or neither.")
    lasers = [(driver.lower(), port)] if driver and port else Home(home).lasers()
    results = [_switch_off(*laser) for laser in lasers] + _stop_daemon(Home(home))
    failures = [result.message for result in results if not result.confirmed]
    failures += [] if results else [_UNNAMED]
    message = " ".join(dict.fromkeys(failures or [result.message for result in results]))
    if as_json:
        print_json({"emission": "unknown" if failures else "off", "message": message})
    elif not failures:
        click.echo(message)
    if failures:
        raise DeviceError(message)


def _stop_daemon(home: Home) -> list[SwitchedOff]:
    """A daemon that does not answer has lost its guard by now, and needs no say."""
    with suppress(RascanError, OSError, ValueError):
        if daemon := running_daemon(home):
            laser = daemon.stop()["laser"]
            if laser["name"] and laser["emission"] != "off":
                return [SwitchedOff(False, f"The daemon's laser may be on. {laser['fault']}")]
    return []


def _switch_off(driver: str, port: str) -> SwitchedOff:
    if driver == "simulated":
        return SwitchedOff(True, "The laser is simulated, and is off.")
    try:
        return switch_off(driver, port)
    except RascanError as error:  # a mistyped driver must not keep the others lit
        return SwitchedOff(False, str(error))
