"""`rascan export dicom`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.options import PATH, POSITIVE, Function
from rascan.cli.output import print_json, progress, say
from rascan.core.errors import InputError, RascanError
from rascan.core.plain import number_of

if TYPE_CHECKING:
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.exchange.dicom.exporting import Destination, Tally

_MOST_SHOWN = 10
_LEFT_OUT = {
    "hidden": "that the blinding hides",
    "withdrawn": "of subjects who have withdrawn",
    "simulated": "from the simulator or playback, which only --simulated sends",
}
_OPTIONS: tuple[Callable[[Any], Any], ...] = (
    click.option("--to", metavar="AET@HOST:PORT", help="DICOM: send to this receiver."),
    click.option("--from", "own_title", metavar="AET", help="Send as AET.  [default: RASCAN]"),
    click.option("--simulated", is_flag=True, help="Send simulated scans too."),
    click.option("--again", is_flag=True, help="Also send what has arrived before."),
    click.option("--timeout", type=POSITIVE, help="Seconds to wait for an answer.  [default: 30]"),
    click.option(
        "--tls/--no-tls",
        default=None,
        help="Encrypt, and check the receiver's certificate.  [default: unless it is on localhost]",
    ),
    click.option("--ca", type=PATH, help="TLS: trust this authority, and not the system's."),
    click.option("--certificate", type=PATH, help="TLS: this station's certificate."),
    click.option("--key", type=PATH, help="TLS: its key, if that is a file apart."),
    click.option("--sponsor", help="DICOM: the trial's sponsor.  [default: unspecified]"),
    click.option("--protocol", metavar="ID", help="DICOM: the trial's id.  [default: rascan]"),
)


def dicom_options(function: Function) -> Function:
    """Add the options that are the fields of `DicomOptions`."""
    for option in reversed(_OPTIONS):
        option(function)
    return function


@dataclass(frozen=True)
class DicomOptions:
    to: str | None
    own_title: str | None
    simulated: bool
    again: bool
    timeout: float | None
    tls: bool | None
    ca: Path | None
    certificate: Path | None
    key: Path | None
    sponsor: str | None
    protocol: str | None

    def check(self, what: str, folder: Path | None) -> None:
        """Refuse those that would have no effect."""
        given = [name for name, value in vars(self).items() if value not in (None, False)]
        flags = [f"--{'from' if name == 'own_title' else name}" for name in given]
        if what != "dicom":
            if flags:
                raise click.UsageError(f"{flags[0]} is only for `rascan export dicom`.")
        elif (folder is None) == (self.to is None):
            raise click.UsageError("Name either a FOLDER, or a receiver with --to AET@HOST:PORT.")
        elif folder and (idle := set(flags) - {"--sponsor", "--protocol", "--simulated"}):
            raise click.UsageError(f"{min(idle)} is only for sending, with --to.")
        elif self.key and not self.certificate:
            raise click.UsageError("--key needs its --certificate.")
        elif self.tls is False and (self.ca or self.certificate):
            raise click.UsageError("--ca and --certificate are for TLS, which --no-tls turns off.")


def export(
    archive: "Archive", folder: Path | None, subject: str | None, given: DicomOptions, as_json: bool
) -> None:
    if not (find_spec("highdicom") and find_spec("pynetdicom")):
        raise InputError("DICOM needs further libraries. Run: pip install 'rascan[dicom]'")
    from rascan.acquisition.exchange.dicom.exporting import Tally, export_dicom
    from rascan.acquisition.exchange.dicom.study import Trial
    from rascan.acquisition.exchange.source import Source
    from rascan.acquisition.study.audit import note_export

    trial = Trial(
        (given.sponsor or "").strip() or "unspecified", (given.protocol or "").strip() or "rascan"
    )
    tally, place, source = Tally(), given.to or str(folder), Source.of(archive)
    try:
        with _destination(folder, given) as destination, progress("Exporting") as report:
            export_dicom(
                archive,
                destination,
                trial,
                tally,
                subject=subject,
                with_simulated=given.simulated or not given.to,
                progress=report,
            )
    except KeyboardInterrupt:
        tally.stopped = "Interrupted."
    except OSError as error:
        tally.stopped = f"{error.filename}: {error.strerror}."
    finally:
        if tally.images or tally.reports:
            receiver = {"to": given.to} if given.to else {}
            counts = {"images": tally.images, "reports": tally.reports}
            note_export(archive, "dicom", subject, **receiver, **counts)
    if as_json:
        print_json({"to" if given.to else "folder": place, **vars(tally), **vars(source)})
    else:
        _tell(tally, "Sent" if given.to else "Wrote", place)
        say(" ".join(source.lines))
    faults = tally.failures[:_MOST_SHOWN]
    if tally.failed:
        faults.append(f"{tally.failed} failed. A visit's report waits for all its images.")
    if faults := [*faults, *filter(None, [tally.stopped])]:
        raise RascanError("\n".join([*faults, "Run the same command again to go on from here."]))


def _destination(folder: Path | None, given: DicomOptions) -> AbstractContextManager["Destination"]:
    from rascan.acquisition.exchange.dicom.exporting import Folder

    if folder:
        return nullcontext(Folder(folder))
    from rascan.acquisition.exchange.dicom.sending import Address, Receiver, tls_context

    address = Address.parse(given.to or "")
    # Veins can identify a person, so they cross a network unencrypted only on request.
    is_encrypted = given.tls
    if is_encrypted is None:
        is_encrypted = bool(given.ca or given.certificate) or not address.is_this_computer
    return Receiver(
        address,
        given.own_title or "RASCAN",
        given.timeout or 30.0,
        tls_context(given.ca, given.certificate, given.key) if is_encrypted else None,
        given.again,
    )


def _tell(tally: "Tally", verb: str, place: str) -> None:
    there = f" {tally.already_there} had arrived before." if tally.already_there else ""
    images, reports = number_of(tally.images, "image"), number_of(tally.reports, "report")
    click.echo(f"{verb} {images} and {reports} to {place}.{there}")
    for reason, count in tally.left_out.items():
        click.echo(f"Left out {number_of(count, 'scan')} {_LEFT_OUT[reason]}.")
    if tally.outdated:
        click.echo("These went there earlier, and have since been replaced or voided:")
        click.echo("\n".join(f"  {each}" for each in tally.outdated[:_MOST_SHOWN]))
        if len(tally.outdated) > _MOST_SHOWN:
            click.echo("  and more, which --json lists.")
