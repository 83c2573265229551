import pytest
from lock_files import fill_index


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dated-index")
    fill_index(folder)
    return folder
