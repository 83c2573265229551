"""The variables of a build: its compilers, its architectures and jobs, and the package's own switches."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from cudadoctor.discover.host import limits
from cudadoctor.model.values import major_of
from cudadoctor.repair.compiling.build_environment import BuildEnvironment
from cudadoctor.repair.compiling.table import load_compiling_table
from cudadoctor.repair.compiling.target import Target
from cudadoctor.repair.compiling.toolkit import HostCompiler, Toolkit

_HOMES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAHOME", "CUDA_TOOLKIT_ROOT_DIR", "CUDA_BIN_PATH")
# These would bring in another Python's packages, another toolkit, or another host compiler.
_UNSET = (
    "PYTHONPATH",
    "PYTHONHOME",
    "CUDA_INC_PATH",
    "CUDAToolkit_ROOT",
    "NVCC_PREPEND_FLAGS",
)
_USERS_FLAGS = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CUDAFLAGS", "NVCC_FLAGS", "NVCC_APPEND_FLAGS")


def settings_for(package: str, target: Target, jobs: int) -> dict[str, str]:
    """What decides the wheel's content. The user's own flags stay, and their CMake options outrank ours."""
    switches, dotted = load_compiling_table().switches_of(package), ";".join(target.capabilities)
    majors = ";".join(dict.fromkeys(f"{major_of(capability)}0" for capability in target.capabilities))
    values = {"dotted": dotted, "plain": dotted.replace(".", ""), "majors": majors, "jobs": jobs}
    settings = {name: os.environ[name] for name in _USERS_FLAGS if name in os.environ}
    settings |= {name: value.format(**values) for name, value in switches.variables.items()}
    options = [*(option.format(**values) for option in switches.cmake), os.environ.get("CMAKE_ARGS", "")]
    return settings | {"CMAKE_ARGS": " ".join(options).strip()}


def jobs_for(package: str) -> int:
    chosen = os.environ.get("MAX_JOBS", "")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    per_job = load_compiling_table().switches_of(package).gigabytes_per_job
    return max(1, min(limits.processors(), int((limits.gigabytes() or 0) // per_job)))


def build_variables(
    settings: dict[str, str], toolkit: Toolkit, compiler: HostCompiler, environment: BuildEnvironment
) -> dict[str, str]:
    home, temporary = toolkit.home, environment.folder / "tmp"
    temporary.mkdir(exist_ok=True)
    variables = {name: value for name, value in os.environ.items() if name not in _UNSET} | settings
    variables |= dict.fromkeys(_HOMES, str(home))
    variables |= dict.fromkeys(("CXX", "CUDAHOSTCXX", "NVCC_CCBIN"), compiler.cxx)
    variables |= {"CC": compiler.c, "CUDACXX": str(toolkit.nvcc), "TMPDIR": str(temporary)}
    variables["PYTORCH_NVCC"] = shlex.quote(str(toolkit.nvcc))  # torch gives it to a shell as it stands
    # English messages, since the causes of failures are known by their words.
    variables |= {
        "LC_ALL": "C.UTF-8",
        "LANGUAGE": "",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
    }

    programs = [home / "bin", os.path.dirname(environment.facts.environment.python)]
    linked = [home / "lib64", home / "lib64" / "stubs"]
    ahead: dict[str, Sequence[object]] = {
        "PATH": [environment.bin, *programs, os.path.dirname(compiler.cxx)],
        "CPATH": [home / "include", home / "include" / "cccl"],
        "LIBRARY_PATH": linked,
        "CMAKE_LIBRARY_PATH": linked,
        "CMAKE_INCLUDE_PATH": [home / "include"],
        "CMAKE_PREFIX_PATH": environment.facts.environment.site_packages,  # for torch's and pybind11's files
    }
    for name, folders in ahead.items():
        variables[name] = os.pathsep.join([*map(str, folders), *filter(None, [variables.get(name)])])
    # With these the installed binaries find CUDA's libraries, whatever the loader's variables are.
    search = shlex.join(f"-Wl,-rpath,{folder}" for folder in toolkit.libraries)
    return variables | {"LDFLAGS": f"{variables.get('LDFLAGS', '')} {search}".strip()}
