"""What each tool installs from its file: its groups, indexes, constraints, platforms and spellings."""

import pytest
from lock_files import CUDA_12, fill_index, judge, uv_lock, written
from support.environments import doctor
from support.indexes import publish

from cudadoctor.distributions.locks import read_lock
from cudadoctor.distributions.locks.conda_specs import from_spec
from cudadoctor.distributions.locks.records import Target
from cudadoctor.distributions.user_files import Line

OLD = ("--driver", "535")
WHL = "https://download.pytorch.org/whl"
LINUX_WHEEL = "torch-2.5.1%2Bcpu-cp311-cp311-linux_x86_64.whl"
PYLOCK = 'lock-version = "1.0"\n[[packages]]\nname = "torch"\n'
X86 = ("--platform", "linux-64")
GROUPS = """
[dependency-groups]
old = ["torch==2.10.0"]
{new} = ["torch==2.11.0"]

[tool.uv]
conflicts = [[{{ group = "old" }}, {{ group = "{new}" }}]]
{defaults}
"""
PIXI = """\
version: 7
platforms:
- name: p1
  subdir: linux-64
  virtual-packages: [__cuda=12.0]
- name: linux-64
environments:
  default:
    packages:
      linux-64:
      - conda: https://example.org/linux-64/pytorch-2.8.0-cpu_mkl_py312_h2_100.conda
  gpu:
    packages:
      p1:
      - conda: https://example.org/linux-64/pytorch-2.8.0-cuda129_mkl_py312_h2_300.conda
"""


def verdict(file, *target):
    result = judge(file, *target)
    return result.returncode, result.rules


def environment_yml(folder, *specs):
    text = "dependencies:\n  - python=3.11\n" + "".join(f"  - {spec}\n" for spec in specs)
    return written(folder, text, "environment.yml")


@pytest.mark.parametrize(
    ("new", "defaults", "status"),
    [
        ("dev", "", 1),
        ("new", 'default-groups = ["new"]', 1),
        ("new", "", 0),
        ("dev", 'default-groups = ["old"]', 0),
    ],
)
def test_no_other_group_excuses_a_default_group(new, defaults, status, index, tmp_path):
    lock = uv_lock(tmp_path, index, GROUPS.format(new=new, defaults=defaults))
    assert verdict(lock, "--driver", "570") == (status, ["driver-too-old"] * status)


def test_an_extra_that_a_requirement_switches_on(tmp_path):
    index = tmp_path / "index"
    fill_index(index)
    publish(index, "models", "1.0", requires=["torch"])
    tables = """dependencies = ["models"]
[project.optional-dependencies]
old = ["torch==2.10.0"]
new = ["torch==2.11.0"]
[dependency-groups]
legacy = ["sim[old]"]
[tool.uv]
conflicts = [[{ extra = "old" }, { extra = "new" }], [{ extra = "new" }, { group = "legacy" }]]
"""
    selections = read_lock(str(uv_lock(tmp_path, index, tables)), Target()).selections
    taken = {one.label: {(entry.name, entry.version) for entry in one.packages} for one in selections}
    assert (
        taken["group legacy"]
        == taken["extra old"]
        == {("models", "1.0"), ("torch", "2.10.0"), (CUDA_12, "12.8.90")}
    )


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml"])
def test_a_lock_for_other_environments(name, index, tmp_path):
    uv_lock(
        tmp_path, index, 'dependencies = ["torch"]\n[tool.uv]\nenvironments = ["sys_platform == \'win32\'"]\n'
    )
    text = (
        "lock-version = \"1.0\"\nenvironments = [\"sys_platform == 'win32' and python_version == '3.9'\"]\n"
    )
    written(tmp_path, text + '[[packages]]\nname = "torch"\nversion = "2.5.1"\n', "pylock.toml")
    refused = judge(tmp_path / name, *X86)
    assert refused.returncode == 2 and "not for linux-64" in " ".join(refused.stderr.split())
    assert verdict(tmp_path / name, "--platform", "win-64") == (1, ["cpu-build"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "pylock.toml",
            f'{PYLOCK}archive = {{ url = "{WHL}/{LINUX_WHEEL}" }}',
        ),
        (
            "pylock.toml",
            f'{PYLOCK}version = "2.5.1"\n[[packages.wheels]]\nurl = "{WHL}/{LINUX_WHEEL}"',
        ),
        (
            "pdm.lock",
            '[metadata]\nlock_version = "4.5.0"\n[[package]]\nname = "torch"\nversion = "2.5.1"\nfiles = [\n'
            '    {file = "torch-2.5.1+cpu-cp311-cp311-linux_x86_64.whl", hash = "sha256:00"},\n'
            '    {file = "torch-2.5.1+cu124-cp311-cp311-win_amd64.whl", hash = "sha256:00"},\n]\n',
        ),
        (
            "poetry.lock",
            '[[package]]\nname = "torch"\nversion = "2.5.1"\n[package.source]\ntype = "legacy"\n'
            f'url = "{WHL}/cpu"\n[metadata]\ncontent-hash = "00"\n',
        ),
    ],
)
def test_file_names_and_indexes_show_a_cpu_build(name, text, tmp_path):
    assert verdict(written(tmp_path, text, name), *X86) == (1, ["cpu-build"])


def test_a_source_tree_is_a_stated_gap(tmp_path):
    text = 'lock-version = "1.0"\n[[packages]]\nname = "torch"\ndirectory = { path = "torch" }\n'
    result = judge(
        written(tmp_path, text + '[[packages]]\nname = "cupy-cuda12x"\nversion = "13.6.0"\n', "pylock.toml")
    )
    assert result.returncode == 3 and "torch has no single version" in result.json["incomplete"][0]


@pytest.mark.parametrize(
    ("option", "rules"),
    [
        (f"-f {WHL}/cu118/torch_stable.html", []),
        (f"--find-links={WHL}/cu118/torch/", []),
        (f"-f {WHL}/torch_stable.html", []),
        ("-f wheels", []),
        (f"-f {WHL}/cpu/torch_stable.html", ["cpu-build"]),
        (f"--extra-index-url {WHL}/cpu\n--extra-index-url {WHL}/cu118", []),
        ("-f .", ["driver-too-old"]),
        ("-f https://data.pyg.org/whl/torch-2.5.0+cu118.html", ["driver-too-old"]),
    ],
)
def test_links_supply_builds(option, rules, tmp_path):
    (tmp_path / "wheels").mkdir()
    (tmp_path / "wheels/torch-2.5.1+cu118-cp311-cp311-linux_x86_64.whl").touch()
    assert judge(written(tmp_path, f"{option}\ntorch==2.5.1\n"), "--driver", "470", *X86).rules == rules


@pytest.mark.parametrize(
    ("wanted", "constraints", "expected"),
    [
        ("torch", "torch==2.11.0+cu130", (1, ["driver-too-old"])),
        ("torch==2.5.1", "torch==2.5.1+cpu", (1, ["cpu-build"])),
        ("torch==2.8.0", "triton==2.1.0", (1, ["dependency-mismatch"])),
        ("torch==2.8.0", "cupy-cuda13x==13.6.0\n-c constraints.txt", (0, [])),
    ],
)
def test_constraints_bind_what_is_installed(wanted, constraints, expected, tmp_path):
    written(tmp_path, constraints, "constraints.txt")
    assert verdict(written(tmp_path, f"-c constraints.txt\n{wanted}\n"), *OLD, *X86) == expected


def test_variables_are_expanded(tmp_path):
    file = written(tmp_path, f"--extra-index-url {WHL}/${{BUILD}}\ntorch==${{TORCH}}\n")
    result = doctor("check", "--lock", file, "--format", "json", BUILD="cpu", TORCH="2.5.1")
    assert result.rules == ["cpu-build"]
    assert doctor("check", "--lock", file, "--driver", "470", TORCH="2.5.1").returncode == 0
    unset = doctor("check", "--lock", file)
    assert unset.returncode == 2 and "variable TORCH" in " ".join(unset.stderr.split())


def test_pixi_names_its_platforms(tmp_path):
    file = written(tmp_path, PIXI, "pixi.lock")
    assert verdict(file, *OLD, *X86) == (0, [])
    assert "driver-too-old" in judge(file, "--driver", "470", *X86).rules
    assert "locked for linux-64, and" in " ".join(judge(file, "--platform", "win-64").stderr.split())


@pytest.mark.parametrize(
    ("spec", "version", "build"),
    [
        ("pytorch 2.5.1 cpu_0", "2.5.1", "cpu_0"),
        ("pytorch 2.5.1", "2.5.1", ""),
        ("PyTorch == 2.5.1", "2.5.1", ""),
        ("pytorch =2.5.1 *cuda*", "2.5.1", "*cuda*"),
        ("conda-forge/linux-64::pytorch=2.5=cuda12*", "2.5.*", "cuda12*"),
        ("pytorch=*=*cpu*", "*", "*cpu*"),
        ("pytorch[version='2.5.*', build=cpu*]", "2.5.*", "cpu*"),
        ("pytorch >=2.5, <3 cuda*", "*", "cuda*"),
        ("pytorch=2.5|2.6", "*", ""),
        ("https://example.org/linux-64/pytorch-2.5.1-cpu_0.conda", "2.5.1", "cpu_0"),
    ],
)
def test_condas_spellings(spec, version, build):
    package = from_spec(Line(spec, "environment.yml", 1))
    assert (package.name, package.version, package.build) == ("pytorch", version, build)


@pytest.mark.parametrize(
    ("specs", "driver", "rule", "advice"),
    [
        (["cupy=13.6.0", "cuda-version=13.0"], "535", "driver-too-old", "cuda-version=12"),
        (["cupy", "cuda-toolkit 13.*"], "535", "driver-too-old", "cuda-toolkit=12"),
        (["pytorch-gpu=2.8", "cuda-version>=13"], "535", "driver-too-old", "cuda-version=12"),
        (["xgboost=3.0.1", "cuda-version=13"], "535", "driver-too-old", "cuda-version=12"),
        (["pytorch=2.5.1", "pytorch-cuda=12.4"], "470", "driver-too-old", "pytorch-cuda=11.8"),
        (["pytorch=2.5.1", "cpuonly"], "535", "cpu-build", "Remove cpuonly"),
        (["pytorch", "cpuonly"], "535", "cpu-build", "Remove cpuonly"),
        (["pytorch=2.5.1=*cpu*"], "535", "cpu-build", "pytorch=2.5.1=cuda12*"),
    ],
)
def test_an_environment_yml_asks_for_a_build(specs, driver, rule, advice, tmp_path):
    result = judge(environment_yml(tmp_path, *specs), "--driver", driver, *X86)
    assert (result.returncode, result.rules) == (1, [rule])
    assert advice in " ".join(step["description"] for step in result.roots[0]["steps"])


@pytest.mark.parametrize(
    "specs",
    [
        ["pytorch=2.5.1", "pytorch-cuda=12.4", "numpy"],
        ["pytorch=2.2.2", "pytorch-cuda=12.1", "numpy"],
        ["cupy=13.6.0", "cuda-version>=12,<14"],
        ["pytorch=2.5.1", "cpuonly  # [osx]", "sel(win): cpuonly", "pytorch-cuda=12.4  # [linux]"],
    ],
)
def test_an_environment_yml_that_fits(specs, tmp_path):
    assert verdict(environment_yml(tmp_path, *specs), *OLD, *X86) == (0, [])


def test_what_is_overridden_on_purpose_is_no_error(tmp_path):
    text = "torch==2.8.0\ntriton==3.3.0\n    # via --override overrides.txt\n"
    assert verdict(written(tmp_path, text), *X86) == (0, ["dependency-mismatch"])
