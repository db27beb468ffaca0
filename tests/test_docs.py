"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from rascan.cli import main
from tests.acquisition.homes import simulated_home
from tests.app.daemon.running import Daemon

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """(language, text), with continued lines joined."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text().replace("\\\n", ""), re.M | re.S)


@each_page
def test_the_examples_run(page, rascan, tmp_path):
    names = {"__name__": "__main__"}
    with ExitStack() as stack:
        if page.name == "api.md":
            daemon = stack.enter_context(Daemon(simulated_home(tmp_path / "home")))
            described = daemon.get("openapi.json")["paths"]
            routes = {
                f"{m.upper()} {path.removeprefix('/api/')}"
                for path in described
                for m in described[path]
            }
            listed = set(re.findall(r"`((?:GET|POST|PUT|DELETE) [a-z].*?)`", page.read_text()))
            assert listed == routes if page in PAGES else listed <= routes
        for language, text in blocks(page):
            if language == "python":
                exec(compile(text, page.name, "exec"), names)
            elif language == "console":
                for line in re.findall(r"^\$ (.*)", text, re.M):
                    program, *arguments = shlex.split(line, comments=True)
                    assert program == "rascan"
                    rascan(*arguments)


@each_page
def test_commands_that_need_hardware_or_data_at_least_parse(page):
    scripts = "".join(text for language, text in blocks(page) if language == "sh")
    for line in re.findall(r"^rascan ([^|>\n]*)", scripts, re.M):
        command, words = main, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command.make_context("rascan", words).args == []


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
