"""The `rascan` command. A subcommand's module is imported only when it runs."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from rascan.acquisition.author import AUTHOR, Author
from rascan.cli.output import progress
from rascan.core.errors import RascanError
from rascan.core.progress import DISPLAY

# name: (module in this package, line in `rascan --help`)
COMMANDS = {
    "demo": ("demo", "Two simulated patients, with verdicts, scores and pictures."),
    "features": ("features", "Measure image files."),
    "compare": ("compare", "Change and verdict between two scans or two image files."),
    "init": ("init", "Set up a station."),
    "doctor": ("doctor", "Check each part of the station."),
    "calibrate": ("calibrate", "Calibrate the station, or run its daily check."),
    "laser": ("laser", "Switch the laser off, whatever else is running."),
    "scan": ("scan", "Take one scan into the archive."),
    "list": ("listing", "List stored scans."),
    "amend": ("amend", "Grade, correct, move or void a scan or a visit."),
    "grade": ("grades", "Grade joints, and compare and settle two graders' grades."),
    "report": ("report", "Write a subject's course as a printable page."),
    "serve": ("serve", "Run the daemon and the bench page."),
    "user": ("user", "Add, list or disable the people who may sign in."),
    "replay": ("replay", "Measure recorded frames again."),
    "import": ("importing", "Take in images with a sheet, or another station's export."),
    "export": ("exporting", "Write tables, the audit, REDCap files, DICOM or a bundle."),
    "withdraw": ("withdraw", "Record a withdrawal of consent, and erase the subject's data."),
    "study": ("study", "Run a study: what is due, the comparison of arms, the lock."),
    "verify": ("verify", "Check every stored file, or rebuild the catalogue."),
    "backup": ("backup", "Copy the home folder, consistently."),
    "evaluate": ("evaluate", "Compare classifiers on the archive or on a table."),
    "train": ("train", "Make a model from the archive's grades."),
    "model": ("model", "List, activate or deactivate models."),
    "psa": ("psa", "Align a physician's rating with objective findings."),
    "melanoma": ("melanoma", "Model dermatologists' judgments."),
}


class _LazyGroup(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Imports and records make many objects and hardly a cycle, so look for those less often,
        # and not at exit. Each TIFF that is read leaves one, which rules out a higher threshold.
        gc.set_threshold(5000)
        atexit.register(gc.freeze)
        # A letter that the console lacks is shown by its number, and does not end the command.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}").main
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        mark, display = AUTHOR.set(Author("command")), DISPLAY.set(progress)
        try:
            return super().invoke(ctx)
        except RascanError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click leaves quietly when the reader of a pipe has had enough
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(cause) from error
        finally:
            AUTHOR.reset(mark)
            DISPLAY.reset(display)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rascan")
def main() -> None:
    """Software for the RA scanner. For research only: not a medical device."""
