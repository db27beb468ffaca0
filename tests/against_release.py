"""`make released`: the last release's manual holds for this code, and what it stores opens whole.

The release runs here and now, since features repeat to the bit only on one computer.
"""

import json
import subprocess

import pytest

from tests import test_docs
from tests.acquisition.homes import image_folder

RELEASE = test_docs.ROOT / "build" / "released"
PAGES = [RELEASE / "README.md", *sorted(RELEASE.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_manual_holds(page, rascan, tmp_path):
    test_docs.test_the_examples_run(page, rascan, tmp_path)
    test_docs.test_commands_that_need_hardware_or_data_at_least_parse(page)


def released(*arguments):
    command = [RELEASE / ".venv" / "bin" / "rascan", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


def test_its_home_backup_bundle_and_model_open_whole(rascan, tmp_path):
    released("init", "--simulated")
    for visit, grade in (("week 0", 3), ("week 6", 1)):
        said = ("--circumference-mm", 59 + 2 * grade, "--grade", grade, "--visit", visit)
        released("scan", "P007", "R-PIP2", *said)
    released("import", image_folder(tmp_path / "images", 22, 72))
    released("train", "site")
    released("model", "activate", "site")
    scans, changes = released("list"), released("export", "changes")
    released("backup", "copy")
    released("export", "bundle", "all.zip")
    assert len(scans) == 146
    assert "change_grades" not in changes[0], "that was not the release"

    rascan("import", "all.zip", "--home", "elsewhere")
    for home in (tmp_path / name for name in ("home", "copy", "elsewhere")):
        now = {scan["id"]: scan for scan in rascan("list", "--home", home, "--json").json}
        assert len(now) == len(scans)
        for scan in scans:
            file = scan["file"].replace(str(tmp_path / "home"), str(home))
            assert {key: now[scan["id"]][key] for key in scan} == scan | {"file": file}
        replayed = rascan("replay", "--home", home, "--json").json
        assert [(each["error"], each["differences"]) for each in replayed] == [(None, [])] * 146
        rascan("verify", "--home", home)

    def verdicts(rows):
        return sorted((row["followup"], row["model"], row["verdict"]) for row in rows)

    assert verdicts(rascan("export", "changes", "--json").json) == verdicts(changes)
