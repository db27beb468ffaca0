import shutil

import pytest

from tests.acquisition.homes import image_folder, simulated_home, study_home


@pytest.fixture
def home(tmp_path):
    """The simulated station that commands find by RASCAN_HOME."""
    return simulated_home(tmp_path / "home")


@pytest.fixture(scope="session")
def _small_study(tmp_path_factory):
    return study_home(tmp_path_factory.mktemp("study") / "home", patients=2, joints=4)


@pytest.fixture
def filled_home(_small_study, tmp_path):
    """Two patients, four joints, two visits."""
    return shutil.copytree(_small_study, tmp_path / "home")


@pytest.fixture(scope="session")
def _images(tmp_path_factory):
    return image_folder(tmp_path_factory.mktemp("images")).parent


@pytest.fixture
def sheet(_images, tmp_path):
    """The same study, as another program's files."""
    return shutil.copytree(_images, tmp_path / "images") / "sheet.csv"
