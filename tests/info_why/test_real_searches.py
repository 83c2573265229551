"""`info` and `why` against the real CuPy, Numba and cuda-pathfinder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.binaries import shared_library
from support.environments import clean_variables, doctor
from support.questions import part_of, search_of

pytestmark = pytest.mark.stacks

UV = Path(sys.executable).parent / "uv"
RUNTIME = "nvidia-cuda-runtime-cu12==12.9.*"  # numba-cuda cannot be imported without one
NUMBAS = {
    "numba": ["numba==0.68.1"],
    "numba-cuda": ["numba==0.68.1", "numba-cuda==0.30.4", "cuda-bindings<13", "numpy<2.5", RUNTIME],
}
WHEELS = [f"nvidia-cuda-{name}-cu12==12.9.*" for name in ("nvcc", "nvrtc", "runtime")]
CONDA = ["python=3.12", "cuda-version=12.9", "cuda-nvvm-impl", "cuda-nvvm-tools", "cuda-nvrtc", "cuda-cudart"]
# A private /usr without the host's toolkits. $SYSTEM and $DEBIAN put ours there.
PRIVATE_USR = """set -e
mount -t tmpfs none "$0"; mkdir "$0/upper" "$0/work"
mount -t overlay none -o "lowerdir=/usr,upperdir=$0/upper,workdir=$0/work" /usr
mountpoint -q /usr  # so that the next line can only ever touch the overlay
rm -rf /usr/local/cuda* /usr/lib/nvidia-cuda-toolkit
[ -z "$SYSTEM" ] || ln -s "$SYSTEM" /usr/local/cuda
[ -z "$DEBIAN" ] || ln -s "$DEBIAN/nvvm" /usr/lib/nvidia-cuda-toolkit
exec "$@"
"""
# numba-cuda's get_cuda_paths() raises if one part is missing, so its parts are called one by one.
ASK_NUMBA = """
import json
from numba.cuda import cuda_paths as paths
from numba.misc.findlib import find_lib

def ask(part):
    try:
        return list(part())
    except RuntimeError:
        return [None, None]

by, folder = paths._get_cudalib_dir()
libdevice = getattr(paths, "_get_libdevice_path", None) or paths._get_libdevice_paths
cudart = [by, max(find_lib("cudart", folder), default=None) if folder else None]
found = {"nvvm": ask(paths._get_nvvm_path), "libdevice": ask(libdevice), "cudart": cudart}
if hasattr(paths, "_get_nvrtc_path"):
    found["nvrtc"] = ask(paths._get_nvrtc_path)
if all(path for _, path in found.values()):
    assert all(list(paths.get_cuda_paths()[name]) == found[name] for name in ("nvvm", "libdevice"))
print(json.dumps(found))
"""


def install(prefix, packages, conda=()):
    if conda:
        create = [
            "micromamba",
            "create",
            "-qy",
            "--override-channels",
            "-c",
            "conda-forge",
            "-p",
            prefix,
            *conda,
        ]
    else:
        create = [UV, "venv", "-q", "--python", sys.executable, prefix]
    subprocess.run(create, check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", prefix / "bin/python", *packages], check=True)
    return prefix


def toolkit(root):
    for name in ("nvvm/lib64/libnvvm.so.4", "lib64/libcudart.so.12", "lib64/libnvrtc.so.12"):
        shared_library(root / name)
    (root / "nvvm/libdevice").mkdir()
    (root / "nvvm/libdevice/libdevice.10.bc").write_text("bitcode")
    return root


def real(path):
    return os.path.realpath(path) if path and os.path.exists(path) else None


@pytest.fixture(
    scope="module", params=[(n, kind) for n in NUMBAS for kind in ("bare", "wheels", "conda")], ids="-".join
)
def numba(request, tmp_path_factory):
    name, kind = request.param
    packages = [*NUMBAS[name], *(WHEELS if kind == "wheels" else ())]
    return (
        name,
        kind,
        install(tmp_path_factory.mktemp(kind) / "env", packages, CONDA if kind == "conda" else ()),
    )


@pytest.mark.parametrize(
    "layout",
    [(), ("SYSTEM",), ("DEBIAN",), ("CUDA_HOME", "SYSTEM"), ("CUDA_PATH", "CUDA_HOME"), ("STALE", "SYSTEM")],
    ids="+".join,
)
def test_why_agrees_with_numba(numba, layout, tmp_path):
    name, kind, prefix = numba
    variables = {place: toolkit(tmp_path / place.lower()) for place in layout}
    variables |= {"CUDA_HOME": tmp_path / "gone"} if variables.pop("STALE", None) else {}
    variables |= {"CONDA_PREFIX": prefix} if kind == "conda" else {}
    (tmp_path / "usr").mkdir()
    wrapper = [
        "unshare",
        "-m" if os.geteuid() == 0 else "-Urm",
        "sh",
        "-c",
        PRIVATE_USR,
        str(tmp_path / "usr"),
    ]
    said = subprocess.check_output(
        [*wrapper, prefix / "bin/python", "-c", ASK_NUMBA], env=clean_variables(**variables)
    )
    links = {
        "/usr/local/cuda/": f"{tmp_path}/system/",
        "/usr/lib/nvidia-cuda-toolkit/": f"{tmp_path}/debian/nvvm/",
    }
    found = json.loads(said)
    for part in ("nvvm", "libdevice", "cudart" if name == "numba" else "nvrtc"):
        by, path = found[part]
        answer = doctor("why", part, "--env", prefix, "--format", "json", wrapper=wrapper, **variables).json
        winner = search_of(answer, name)["winner"] or {"path": None}
        for link, target in links.items():
            path = path and path.replace(link, target)
        assert real(winner["path"]) == real(path), part
        assert not real(path) or by.startswith(winner["via"]), part


@pytest.mark.parametrize(
    "packages",
    [
        ["cupy-cuda12x[ctk]==14.3.0", "scipy"],
        ["cupy-cuda12x==13.6.0", "cuda-toolkit[cudart,nvrtc,cufft,curand]==12.9.*"],
    ],
    ids=["14", "13"],
)
def test_info_agrees_with_show_config(packages, tmp_path):
    prefix = install(tmp_path / "env", packages)
    variables = {"LD_LIBRARY_PATH": ":".join(map(str, prefix.glob("lib/*/site-packages/nvidia/*/lib")))}
    command = [prefix / "bin/python", "-c", "import cupy; cupy.show_config(_full=True)"]
    printed = subprocess.check_output(command, env=clean_variables(**variables), text=True)
    theirs = {k: None if v == "None" else v for k, v in re.findall(r"(?m)^(\S.*?) +: (.*)$", printed)}
    info = doctor("info", "--env", prefix, "--format", "json", **variables).json
    ours = (
        {item["name"]: item["value"] for item in info["cupy"]}
        | info["python_packages"]
        | {"Python": info["python"]}
    )
    spelt = {
        "CUDA Root": "CUDA root",
        **dict.fromkeys(("NVCC PATH", "nvcc PATH"), "nvcc"),
        **dict.fromkeys(("NumPy Version", "NumPy Runtime Version"), "NumPy"),
        **{f"{name} Version": name for name in ("Python", "SciPy", "Thrust")},
        **{f"{name} Build Version": name for name in ("CUB", "Jitify")},
        **{f"{name} Build Version": f"{name} build" for name in ("CUDA", "Cython", "NumPy", "cuda-bindings")},
    }
    compared = {key: ours.get(name) for key, name in spelt.items() if key in theirs}
    assert len(compared) >= 10 and compared == {key: theirs[key] for key in compared}
    assert ours["extra include folders"] == ", ".join(
        re.findall(r"'(.*?)'", theirs["CUDA Extra Include Dirs"])
    )
    winners = {part["title"]: part["winners"][0] for part in info["libraries"] if part["winners"]}
    for title in ("cuBLAS", "cuFFT", "cuRAND", "cuSOLVER", "cuSPARSE", "NVRTC"):
        if f"{title} Path" in theirs:
            assert real(winners[title]["copy"]["path"]) == real(theirs[f"{title} Path"])
    assert theirs["NVRTC Version"] == "({})".format(winners["NVRTC"]["reported"].replace(".", ", "))
    numbered = [title for title in ("cuFFT", "cuRAND") if theirs[f"{title} Version"].isdigit()]
    assert numbered  # without a driver, CuPy 14 gives an error for one
    for title in numbered:
        major, minor, patch = map(int, winners[title]["reported"].split("."))
        assert int(theirs[f"{title} Version"]) == major * 1000 + minor * 100 + patch
    assert part_of(info, "cudart")["winners"][0]["copy"]["version"].startswith("12.9")
