import os
import shutil

import pytest
from repair_harness import make_venv, run
from support.indexes import OWN_PACKAGES, publish
from tiny_torch import Index, use_index
from uv import find_uv_bin

pytest.register_assert_rewrite("repair_stories")

_SETTINGS = ("PIP_", "UV_", "CONDA", "MAMBA", "CUDA", "VIRTUAL_ENV", "PYTHON")


@pytest.fixture(scope="session")
def indexes(tmp_path_factory):
    """The user's own index, and one that holds GPU builds only."""
    main, gpu = tmp_path_factory.mktemp("main-index"), tmp_path_factory.mktemp("gpu-index")
    for version in ("1.0", "2.0"):
        publish(main, "numbers-lib", version)
        publish(main, "vision", version, requires=[f"engine=={version}"])
        publish(main, "engine", version, requires=["numbers-lib"], script="engine")
    parts = {f"engine/part{n % 6}/file{n}.txt": f"cpu {n}" for n in range(60)}
    publish(main, "engine", "1.0+cpu", parts | {"engine/cpu.py": ""}, ["numbers-lib"], "engine")
    parts = {f"engine/part{n % 9}/file{n}.txt": f"gpu {n}" for n in range(20, 90)}
    parts["engine-1.0+cu126.data/data/share/engine/note.txt"] = "data"
    publish(gpu, "engine", "1.0+cu126", parts, ["numbers-lib", "comm-cu12"], "engine-gpu")
    for major in ("11", "12"):
        publish(
            main, f"comm-cu{major}", "1.0", {"vendor/__init__.py": "", "vendor/comm/libcomm.so": major * 50}
        )
    publish(main, "blas", "1.0", {"vendor/__init__.py": "", "vendor/blas/libblas.so": "blas"})
    publish(main, "compiler", "1.0", requires=["numbers-lib"])
    publish(main, "compiler", "2.0", requires=["numbers-lib>=2"])
    for name in OWN_PACKAGES:
        publish(main, name, "1.0", {"vendor/__init__.py": ""})
    return main.as_uri(), gpu.as_uri()


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path, indexes):
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        monkeypatch.delenv(name)
    settings = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": indexes[0],
        "PIP_CACHE_DIR": tmp_path / "cache",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_NO_CONFIG": "1",
        "UV_DEFAULT_INDEX": indexes[0],
        "UV_CACHE_DIR": tmp_path / "cache",
        "HOME": tmp_path / "home",
    }
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("PATH", os.path.dirname(find_uv_bin()), prepend=os.pathsep)  # a rehearsal looks for uv
    monkeypatch.chdir(tmp_path)
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture(params=["pip", "uv"])
def patient(request, tmp_path):
    """With either installer, under a name that needs quoting."""
    return make_venv(tmp_path / "my énv $x", request.param)


@pytest.fixture
def uv_patient(tmp_path):
    return make_venv(tmp_path / "env", "uv")


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """Other shells and the other condas, from conda-forge."""
    prefix = tmp_path_factory.mktemp("tools") / "env"
    names = ["fish", "zsh", "powershell", "conda", "mamba"]
    run("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", *names)
    yield prefix / "bin"
    shutil.rmtree(prefix)


@pytest.fixture
def tiny_index(tmp_path, monkeypatch, _own_settings):
    index = Index(tmp_path)
    index.fill()
    use_index(index.folder.as_uri(), monkeypatch)
    # An empty toolkit ends the search before it finds the host's own.
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    return index
