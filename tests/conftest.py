import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

# Test workers already fill the cores; BLAS threads on top of them only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference_data():
    """Real images and tables, which keep their makers' licences and stay out of the project."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("the reference data is not at ../shared/data")
    return REFERENCE_DATA


@pytest.fixture(autouse=True)
def _never_the_real_home(tmp_path, monkeypatch):
    monkeypatch.setenv("RASCAN_HOME", str(tmp_path / "home"))


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def rascan(tmp_path, monkeypatch):
    """Run the command line in this process and in a scratch folder, and check its exit status."""
    from rascan.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, typed=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run
