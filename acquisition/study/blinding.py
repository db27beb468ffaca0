"""The ways around the view: the one audited way past the blinding, and a home's own files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.hiding import UNBLINDING
from rascan.acquisition.archive.view import hiding_nothing
from rascan.acquisition.home import HOME_FORMAT, SCAN_SUFFIX, Home
from rascan.acquisition.records import Scan
from rascan.acquisition.settings import read_settings
from rascan.core.errors import InputError, RascanError


@contextmanager
def unblinded(
    archive: Archive, what: str, reason: str | None, by: str | None = None
) -> Iterator[None]:
    """A block in which `archive.view` hides nothing from this thread. `what` names the output.

    In a blinded study it needs a reason, and is in the audit trail before anything is read.
    """
    if archive.view.is_blinded:
        if not (reason and reason.strip()):
            raise InputError(
                f"The study is blinded, and {what} would unblind it. Give a reason for that: "
                "it goes into the audit trail."
            )
        with archive.act(by, reason) as act:
            act.note(UNBLINDING, what)
    with hiding_nothing():
        yield


def check_files_are_not_hidden(paths: Iterable[Path], home: Path) -> None:
    """Refuse the files of scans that are hidden in `home`, or in the home that they lie in."""
    by_home = defaultdict[Path, dict[str, Path]](dict)
    for path in paths:
        if (real := path.resolve()).name.endswith(SCAN_SUFFIX):
            for folder in {home.resolve(), *real.parents[2:3]}:
                by_home[folder][real.name.removesuffix(SCAN_SUFFIX)] = path
    for folder, files in by_home.items():
        if hidden := _first_hidden(Home(folder), files):
            raise InputError(
                f"{files[hidden.id]} is a scan of a blinded study. {hidden.hidden_because}"
            )


def _first_hidden(home: Home, scan_ids: Iterable[str]) -> Scan | None:
    # Scan files are how the frames of a damaged home are read, and opening converts an old one.
    with suppress(RascanError, OSError):
        if home.exists and (
            home.format == HOME_FORMAT or read_settings(home.settings).study.blinded
        ):
            with Archive(home.path) as archive:
                scans = map(archive.view.find_scan, scan_ids) if archive.view.is_blinded else ()
                return next((scan for scan in scans if scan and scan.hidden), None)
    return None
