"""Small projects under the real uv, Poetry, PDM and pixi, on local indexes."""

import os
import sys
from pathlib import Path

from repair_harness import PYTHON, run
from support.indexes import publish

HEAD = f"""\
[project]
name = "sim"
version = "0.1"
requires-python = "=={PYTHON}.*"
dependencies = ["numpy"]  # keep this comment

[dependency-groups]
gpu = [{{gpu}}]
"""
SETTINGS = {
    "uv": '\n[[tool.uv.index]]\nname = "main"\nurl = "{served}/main"\ndefault = true\n',
    "poetry": "\n[tool.poetry]\npackage-mode = false\n"
    '\n[[tool.poetry.source]]\nname = "main"\nurl = "{served}/main"\n',
    "pdm": "\n[tool.pdm]\ndistribution = false\n"
    '\n[[tool.pdm.source]]\nname = "pypi"\nurl = "{served}/main"\n',
}
# How each tool's guide ties torch to an index of CPU builds.
TIED_TO_CPU = {
    "uv": '\n[[tool.uv.index]]\nname = "cpu"\nurl = "{served}/cpu"\nexplicit = true\n'
    '\n[tool.uv.sources]\ntorch = {{ index = "cpu" }}\n',
    "poetry": '\n[[tool.poetry.source]]\nname = "cpu"\nurl = "{served}/cpu"\npriority = "explicit"\n'
    '\n[tool.poetry.group.gpu.dependencies]\ntorch = {{ source = "cpu" }}\n',
    "pdm": '\n[[tool.pdm.source]]\nname = "cpu"\nurl = "{served}/cpu"\ninclude_packages = ["torch"]\n',
}
SYNC = {
    "uv": ["uv", "sync", "--group", "gpu", "--python", sys.executable],
    "poetry": ["poetry", "install"],
    "pdm": ["pdm", "install"],
    "pixi": ["pixi", "install", "--all"],
}


def torch_files(cuda):
    return {"torch/version.py": f"cuda = {cuda!r}\nhip = None\n", "shared/__init__.py": f"# {cuda}\n"}


def fill_indexes(folder):
    for version, cuda in (("2.2.2", "12.1"), ("2.10.0", "12.8")):
        publish(folder / "main", "torch", version, torch_files(cuda), script="torchrun")
    publish(folder / "cpu", "torch", "2.10.0+cpu", torch_files(None), script="torchrun")
    publish(folder / "cu126", "torch", "2.10.0+cu126", torch_files("12.6"))
    # PyTorch's index also carries old releases of other packages.
    publish(folder / "cu126", "numpy", "1.0")
    for version in ("1.26.4", "2.1.0"):
        publish(folder / "main", "numpy", version)
    publish(folder / "main", "trainer", "1.0", requires=["torch==2.2.2", "numpy"])
    publish(folder / "main", "mine", "1.0")
    for major in (12, 13):
        publish(folder / "main", "toolkit", f"{major}.0")
    extras = {"cu12": "toolkit==12.*", "cu13": "toolkit==13.*", "plots": "mine"}
    # The line break lets a further field into the metadata.
    requires = [f'{text}; extra == "{name}"\nProvides-Extra: {name}' for name, text in extras.items()]
    publish(folder / "main", "kernels", "1.0", requires=requires)


def make_project(folder, tool, served, gpu, more="", dependencies='"numpy"'):
    folder.mkdir()
    text = HEAD.format(gpu=gpu).replace('"numpy"', dependencies) + (SETTINGS[tool] + more).format(
        served=served
    )
    (folder / "pyproject.toml").write_text(text)
    os.chdir(folder)
    run(*SYNC[tool])
    return Path(folder)
