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
    laser = (driver.lower(), port) if driver and port else Home(home).laser()
    result = _switch_off(*laser) if laser else SwitchedOff(False, _UNNAMED)
    with suppress(RascanError, OSError, ValueError):
        # The daemon's laser may be another, if the settings were edited since it started.
        if daemon := running_daemon(Home(home)):
            is_dark = daemon.stop()["laser"]["emission"] == "off"
            if is_dark and laser is None:
                result = SwitchedOff(True, "The daemon's laser is off.")
    if as_json:
        print_json(
            {"emission": "off" if result.confirmed else "unknown", "message": result.message}
        )
    elif result.confirmed:
        click.echo(result.message)
    if not result.confirmed:
        raise DeviceError(result.message)


def _switch_off(driver: str, port: str) -> SwitchedOff:
    if driver == "simulated":
        return SwitchedOff(True, "The laser is simulated, and is off.")
    return switch_off(driver, port)
