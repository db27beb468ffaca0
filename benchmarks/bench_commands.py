"""Whole commands, from start to exit, on a usual job and on one ten times the size."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, command, duration, once, race, time_limit
from tests.acquisition.homes import image_folder, simulated_home


def run() -> Iterator[Row]:
    script = Path(sys.executable).with_name("rascan")
    ours_s, bare_s = race(
        partial(subprocess.run, [script, "--help"], capture_output=True, check=True),
        partial(subprocess.run, [sys.executable, "-c", ""]),
        rounds=21,
    )
    ratio = ours_s / bare_s
    yield Row(
        "`rascan --help`",
        duration(ours_s),
        f"bare Python: {duration(bare_s)}",
        f"{ratio:.2f}×",
        "≤ 5×",
        ratio <= 5,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield time_limit(
            "`rascan demo`", *race(lambda: command("demo", "--output", folder), rounds=1)
        )
        yield time_limit(
            "`rascan init --simulated`",
            once(lambda: command("init", "--simulated", "--home", folder / "new")),
        )
        sensors = [
            _of_station(simulated_home(folder / str(px), width_px=px)) for px in (1280, 5000)
        ]
        yield from _rows(sensors, "20 megapixels", "1.3 megapixels")
        studies = [_of_study(folder / str(joints), joints) for joints in (72, 720)]
        yield from _rows(studies, "1,440 scans of 320x256", "144 scans")
        tables = [_of_companions(folder / f"tables{copies}", copies) for copies in (1, 10)]
        yield from _rows(tables, "ten examples' rows", "one's")


def _rows(jobs: list[dict[str, Callable[[], object]]], large: str, small: str) -> Iterator[Row]:
    for job in jobs[0]:
        small_s, large_s = (once(of_size[job]) for of_size in jobs)
        peer = f"{small}: {duration(small_s)}"
        yield Row(f"`rascan {job}`, {large}", duration(large_s), peer, f"{large_s / small_s:.1f}×")


def _of_station(home: Path) -> dict[str, Callable[[], object]]:
    """Most of these times is the simulator's, drawing its frames."""
    rascan = partial(command, "--home", home)
    return {
        "calibrate": partial(rascan, "calibrate"),
        "scan": partial(rascan, "scan", "P", "R-PIP2", "--circumference-mm", 60),
        "replay": partial(rascan, "replay"),
        "report": partial(rascan, "report", "P", "--report", home / "report.html"),
    }


def _of_study(folder: Path, joints: int) -> dict[str, Callable[[], object]]:
    sheet = image_folder(folder / "images", joints * 22 // 72, joints)
    rascan = partial(command, "--home", folder / "home")

    def import_bundle() -> None:
        command("import", folder / "all.zip", "--home", folder / "there")
        shutil.rmtree(folder / "there")

    return {
        "import SHEET": partial(rascan, "import", sheet),
        "import SHEET, again": partial(rascan, "import", sheet),
        "list": partial(rascan, "list"),
        "replay": partial(rascan, "replay"),
        "verify": partial(rascan, "verify"),
        "verify --rebuild": partial(rascan, "verify", "--rebuild"),
        "backup": partial(rascan, "backup", folder / "copy"),
        "export scans": partial(rascan, "export", "scans", folder / "scans.csv"),
        "export changes": partial(rascan, "export", "changes", folder / "changes.csv"),
        "export bundle": partial(rascan, "export", "bundle", folder / "all.zip"),
        "import BUNDLE": import_bundle,
        "evaluate --no-mcmc": partial(rascan, "evaluate", "--no-mcmc"),
        "train": partial(rascan, "train", "site"),
        "model activate": partial(rascan, "model", "activate", "site"),
    }


def _of_companions(folder: Path, copies: int) -> dict[str, Callable[[], object]]:
    folder.mkdir()
    psa, melanoma = (
        _examples(folder, "psa", "patient_id", copies),
        _examples(folder, "melanoma", "lesion", copies),
    )
    rated = (
        psa,
        "--rating",
        "physician_rating",
        "--diagnosis",
        "psa",
        "--exclude",
        "patient_rating",
    )
    judged, model = ("--judgment", "verdict", "--positive", "malignant"), folder / "model.json"
    return {
        "psa fit": partial(command, "psa", "fit", *rated, "--model", model),
        "psa score": partial(command, "psa", "score", psa, "--model", model),
        "psa evaluate --runs 5": partial(command, "psa", "evaluate", *rated, "--runs", 5),
        "melanoma analyze": partial(command, "melanoma", "analyze", melanoma, *judged),
        "melanoma explain": partial(
            command, "melanoma", "explain", melanoma, "L001-0", "reader 1", "reader 3", *judged
        ),
    }


def _examples(folder: Path, companion: str, identifier: str, copies: int) -> Path:
    parts = []
    for seed in range(copies):
        command(companion, "example", path := folder / f"{companion}{seed}.csv", "--seed", seed)
        part = pd.read_csv(path, dtype=str, keep_default_na=False)
        parts.append(part.assign(**{identifier: part[identifier] + f"-{seed}"}))
    pd.concat(parts).to_csv(path := folder / f"{companion}.csv", index=False)
    return path
