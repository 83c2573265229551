import shutil

import pytest
from wine import PROGRAMS, Wine


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    wine = Wine(tmp_path_factory.mktemp("wine"))
    try:
        wine.start()
        yield wine
    finally:
        wine.stop()
        shutil.rmtree(wine.folder, ignore_errors=True)
