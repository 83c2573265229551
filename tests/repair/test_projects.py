"""Repairs of a project, as pasted commands and with --project. They must outlast the tool's own sync."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from project_tools import SYNC, TIED_TO_CPU, fill_indexes, make_project, torch_files
from repair_harness import PYTHON, fingerprint, make_venv, run
from support.binaries import shared_library
from support.environments import doctor_here
from support.indexes import publish, publish_conda, serving
from uv import find_uv_bin

from cudadoctor.apply.projects.sync import seed_record
from cudadoctor.model.actions import PackageChange
from cudadoctor.model.options import Options
from cudadoctor.model.plans import Plan, Step
from cudadoctor.repair.planner.projects import project_commands, with_project_edit
from cudadoctor.workflows import check as workflow
from cudadoctor.workflows.lock import target_of

QUICK = ("--build", "--quick")
WHEEL_TOOLS = ["uv", *(pytest.param(name, marks=pytest.mark.tools) for name in ("poetry", "pdm"))]
LINUX = "sys_platform == 'linux'"


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project-indexes")
    fill_indexes(folder)
    with serving(folder) as server:  # Poetry reads no index from a folder
        yield server.address


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Installs a tool on first use, with the machine's own settings."""
    folder, variables = tmp_path_factory.mktemp("project-tools"), dict(os.environ)

    def install(name):
        prefix = folder / name
        if name == "pixi" and not prefix.exists():
            run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "pixi", env=variables)
        elif name != "uv" and not prefix.exists():
            run(find_uv_bin(), "venv", "--python", sys.executable, prefix, env=variables)
            # PDM 2.29 allows hishel 2, and fails with it.
            more = ["hishel<2"] if name == "pdm" else []
            run(find_uv_bin(), "pip", "install", "--python", prefix, name, *more, env=variables)
        return find_uv_bin() if name == "uv" else prefix / "bin" / name

    return install


@pytest.fixture
def tool(request, programs, tmp_path, monkeypatch, _own_settings):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / request.param).symlink_to(programs(request.param))
    (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), "/usr/bin", "/bin"]))
    # An empty toolkit ends the search before it finds the host's own.
    for name, value in {
        "CUDA_HOME": tmp_path / "home",
        "NO_PROXY": "127.0.0.1",
        "PDM_CHECK_UPDATE": "0",
    }.items():
        monkeypatch.setenv(name, str(value))
    for name in ("UV_NO_CONFIG", "UV_DEFAULT_INDEX"):
        monkeypatch.delenv(name)
    return request.param


def doctor(*words, status=0):
    result = doctor_here(*words)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def checked(*words, status=0):
    return json.loads(doctor("check", *QUICK, "--format", "json", *words, status=status))


def paste(*words):
    steps = json.loads(doctor("fix", "--dry-run", *QUICK, "--format", "json", *words))["steps"]
    assert {step["safety"] for step in steps} == {"manual"}
    for step in steps:
        run(*step["command"], cwd="/")


def repair(how):
    if how == "pasted":
        paste()
    else:
        assert "Repaired and verified" in doctor("fix", "--project", "--yes", *QUICK)


def versions():
    facts = workflow.check(Options(build=True, quick=True)).facts
    return {package.name: package.version for package in facts.packages if package.name != "pip"}


@pytest.mark.parametrize("how", ["pasted", "--project"])
@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_a_cpu_build_is_swapped_in_its_group_with_its_marker(tool, how, served, tmp_path):
    project = make_project(tmp_path / "my sim", tool, served, f'"torch>=2; {LINUX}"', TIED_TO_CPU[tool])
    assert checked(status=1)["findings"][0]["rule"] == "cpu-build"
    assert checked("--lock", f"{tool}.lock", status=1)["findings"][0]["rule"] == "cpu-build"
    repair(how)
    run(*SYNC[tool])
    assert checked("--lock", f"{tool}.lock")["status"] == "ok"
    assert (checked()["status"], versions()) == ("ok", {"torch": "2.10.0", "numpy": "2.1.0"})
    facts = workflow.check(Options(build=True, quick=True)).facts
    (torch,) = [one for one in facts.environment.project.declared if one.name == "torch"]
    assert (torch.section.name, "linux" in torch.marker, torch.index) == ("gpu", True, None)
    assert '["numpy"]  # keep this comment' in (project / "pyproject.toml").read_text()


@pytest.mark.parametrize("how", ["pasted", "--project"])
@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_a_package_that_another_brings_is_held(tool, how, served, tmp_path):
    project = make_project(tmp_path / "sim", tool, served, '"trainer"', dependencies='"mine"')
    repair(how)
    run(*SYNC[tool])
    assert versions()["numpy"] == "1.26.4"
    held = {"uv": 'constraint-dependencies = ["numpy<2"]', "pdm": 'numpy = "<2"', "poetry": "numpy (<2)"}
    assert held[tool] in (project / "pyproject.toml").read_text()


@pytest.mark.parametrize("place", ["dependencies", "extra", "group"])
@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_an_extra_that_names_a_cuda_major_gives_way(tool, place, served, tmp_path):
    own = f'"kernels[cu13,plots]; {LINUX}", "kernels[cu13]; sys_platform == \'win32\'"'
    own = own.partition(", ")[0] if tool != "uv" else own
    more = f"\n[project.optional-dependencies]\nfast = [{own}]\n" if place == "extra" else ""
    group, main = own if place == "group" else "", own if place == "dependencies" else '"numpy"'
    project = make_project(tmp_path / "sim", tool, served, group, more, main)
    if more and tool == "pdm":
        run("pdm", "lock", "--group=:all")
    if more:
        run(*SYNC[tool], "--group=fast" if tool == "pdm" else "--all-extras")
    facts = workflow.check(Options(build=True, quick=True)).facts
    change = PackageChange("pip", "install", ("kernels[cu12]==1.0",), ("kernels",))
    for edit in project_commands([change], facts.environment.project, facts, workflow.tables_for(facts)):
        run(*edit.command, cwd="/")
    assert versions()["toolkit"] == "12.0"
    text = (project / "pyproject.toml").read_text()
    assert "kernels[cu12,plots]" in text and text.count("cu13") == own.count("win32")


@pytest.mark.parametrize("tool", WHEEL_TOOLS[1:], indirect=True)
def test_a_makers_wheel_is_required_by_its_address(tool, served, tmp_path):
    make_project(tmp_path / "sim", tool, served, f'"torch; {LINUX}"', TIED_TO_CPU[tool])
    facts = workflow.check(Options(build=True, quick=True)).facts
    publish(tmp_path / "makers", "scatter", "2.1.2+pt25cu124")
    [wheel] = (tmp_path / "makers").rglob("*.whl")
    change = PackageChange("pip", "install", (f"scatter @ {wheel.as_uri()}",))
    for edit in project_commands([change], facts.environment.project, facts, workflow.tables_for(facts)):
        run(*edit.command, cwd="/")
    assert versions()["scatter"] == "2.1.2+pt25cu124"


@pytest.mark.parametrize("tool", ["uv"], indirect=True)
def test_a_makers_wheel_takes_the_place_of_another_and_of_its_pin(tool, served, tmp_path):
    project = make_project(tmp_path / "sim", tool, served, '"torch==2.10.0+cpu"', TIED_TO_CPU[tool])
    facts = workflow.check(Options(build=True, quick=True)).facts
    facts = replace(facts, packages=tuple(replace(each, off_index="from a page") for each in facts.packages))
    publish(tmp_path / "makers", "torch", "2.10.0+own")
    [wheel] = (tmp_path / "makers").rglob("*.whl")
    plan = Plan((Step(PackageChange("pip", "install", (f"torch @ {wheel.as_uri()}",), ("torch",))),))
    edit = with_project_edit(plan, facts, workflow.tables_for(facts)).project_edit
    for command in (*edit.commands, edit.sync):
        run(*command, cwd="/")
    assert versions()["torch"] == "2.10.0+own"
    assert "2.10.0+cpu" not in (project / "pyproject.toml").read_text()


@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_a_further_index_serves_one_package_alone(tool, served, tmp_path):
    make_project(tmp_path / "sim", tool, served, '"torch"', TIED_TO_CPU[tool])
    facts = workflow.check(Options(build=True, quick=True)).facts
    change = PackageChange("pip", "install", ("torch==2.10.0+cu126",), ("torch",), f"{served}/cu126")
    for edit in project_commands([change], facts.environment.project, facts, workflow.tables_for(facts)):
        run(*edit.command, cwd="/")
    assert versions() == {"torch": "2.10.0+cu126", "numpy": "2.1.0"}


@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_the_diff_comes_first_and_undo_restores_all_three(tool, served, tmp_path):
    project = make_project(tmp_path / "sim", tool, served, '"torch"', TIED_TO_CPU[tool])
    prefix = Path(checked(status=1)["environment"])
    run(find_uv_bin(), "pip", "install", "--python", prefix, "--index-url", f"{served}/main", "mine")
    before = fingerprint(project), fingerprint(prefix)
    assert "fix --project" in doctor("fix", "--yes", *QUICK, status=1)
    shown = doctor("fix", "--project", "--dry-run", "--online", *QUICK)
    assert "Proven: " in shown
    assert '-gpu = ["torch"]' in shown and "~ torch 2.10.0+cpu → 2.10.0" in shown
    assert (fingerprint(project), fingerprint(prefix)) == before
    repair("--project")
    assert versions()["mine"] == "1.0"
    os.chdir("/")
    doctor("undo", "--yes", "--env", prefix)
    assert (fingerprint(project), fingerprint(prefix)) == before


@pytest.mark.parametrize("tool", WHEEL_TOOLS, indirect=True)
def test_the_users_own_install_of_a_locked_package_stays(tool, served, tmp_path):
    make_project(tmp_path / "sim", tool, served, '"trainer"', dependencies='"mine"')
    prefix = Path(checked(status=1)["environment"])
    publish(tmp_path / "fork", "mine", "1.0", {"mine/__init__.py": "BUILD = 'fork'"})
    run(find_uv_bin(), "pip", "install", "--python", prefix, "--reinstall", *tmp_path.glob("fork/mine/*.whl"))
    result = subprocess.run(
        [sys.executable, "-m", "cudadoctor", "fix", "--project", "--yes", *QUICK],
        capture_output=True,
        text=True,
    )
    assert run(prefix / "bin/python", "-c", "import mine; print(mine.BUILD)") == "fork\n"
    # Only uv can be told to leave it out.
    assert result.returncode == 0 or (
        tool != "uv" and "would replace mine" in " ".join(result.stdout.split())
    )


@pytest.mark.parametrize("tool", ["uv"], indirect=True)
class TestUv:
    def test_a_later_edit_of_the_manifest_is_not_undone(self, tool, served, tmp_path):
        manifest = make_project(tmp_path / "sim", tool, served, '"trainer"') / "pyproject.toml"
        repair("--project")
        manifest.write_text(manifest.read_text() + "# mine\n")
        assert "pyproject.toml" in doctor("undo", "--yes", status=1)
        assert manifest.read_text().endswith("# mine\n")

    def test_what_cannot_be_locked_changes_nothing(self, tool, served, tmp_path):
        more = '\n[tool.uv]\nconstraint-dependencies = ["numpy>=2"]\n'
        project = make_project(tmp_path / "sim", tool, served, '"trainer"', more)
        before = fingerprint(project)
        assert " fix --project " in doctor("fix", "--yes", *QUICK, status=1).splitlines()[-1]
        refusal = doctor("fix", "--project", "--yes", *QUICK, status=1)
        assert "No solution found" in refusal and " fix --project " not in refusal.splitlines()[-1]
        assert fingerprint(project) == before

    def test_an_edit_that_fails_its_rehearsal_is_not_applied(self, tool, tmp_path):
        """The newest release within the bounds cannot be imported, so the search finds the one before."""
        fill_indexes(tmp_path / "own")
        binary = shared_library(tmp_path / "libkernels.so", links=[shared_library(tmp_path / "libcuda.so.1")])
        files = {
            "kernels/__init__.py": "from helper import old",
            "kernels/libkernels.so": binary.read_bytes(),
        }
        publish(tmp_path / "own/main", "kernels", "1.0", files, ["helper<3"])
        for version, source in (("1.0", "old = 1"), ("2.0", ""), ("3.0", "")):
            publish(tmp_path / "own/main", "helper", version, {"helper/__init__.py": source})
        with serving(tmp_path / "own") as server:
            project = make_project(tmp_path / "sim", tool, server.address, '"kernels"')
            run("uv", "pip", "install", "--no-deps", "helper==3.0")
            said = doctor("fix", "--project", "--yes", "--build")
        assert "Repaired and verified" in said and versions()["helper"] == "1.0"
        assert '["helper==1.0"]' in (project / "pyproject.toml").read_text()

    def test_a_variable_names_the_environment(self, tool, served, tmp_path, monkeypatch):
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "elsewhere"))
        project = make_project(tmp_path / "sim", tool, served, '"trainer"')
        (project / "src").mkdir()
        os.chdir(project / "src")
        assert checked(status=1)["environment"] == str(tmp_path / "elsewhere")
        repair("--project")

    @pytest.mark.parametrize("how", ["pasted", "--project"])
    def test_a_workspace_member_is_edited_where_it_declares(self, tool, how, served, tmp_path):
        project = make_project(tmp_path / "sim", tool, served, "", dependencies="")
        member = project / "parts/train/pyproject.toml"
        member.parent.mkdir(parents=True)
        member.write_text('[project]\nname = "train"\nversion = "1"\ndependencies = ["trainer", "numpy"]\n')
        with (project / "pyproject.toml").open("a") as file:
            file.write('\n[tool.uv.workspace]\nmembers = ["parts/*"]\n')
        os.chdir(member.parent)
        run("uv", "sync", "--all-packages")
        repair(how)
        run("uv", "sync", "--all-packages", "--locked")
        assert '"numpy<2"' in member.read_text() and versions()["numpy"] == "1.26.4"

    def test_project_without_a_project_is_refused(self, tool, tmp_path):
        patient = make_venv(tmp_path / "env", "uv")
        doctor("fix", "--project", "--yes", "--env", patient.prefix, status=2)

    def test_the_lines_that_would_bring_the_fault_back(self, tool, served, tmp_path, monkeypatch):
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{served}/main")
        make_venv(tmp_path / ".venv", "uv").install("trainer")
        (tmp_path / "requirements.txt").write_text("trainer\r\nNumPy==2.1.0\r\n", "utf-16")
        (tmp_path / "requirements-dev.txt").write_text("numpy\n")
        (tmp_path / "environment.yml").write_text("dependencies:\n  - python\n  - numpy=2.1\n  - torch=2.2\n")
        stale = json.loads(doctor("fix", "--yes", *QUICK, "--format", "json"))["stale_lines"]
        found = [(os.path.basename(one["file"]), one["line"]) for one in stale]
        assert found == [("environment.yml", 3), ("requirements.txt", 2)]


@pytest.mark.tools
@pytest.mark.parametrize("tool", ["poetry"], indirect=True)
def test_poetrys_environment_without_its_project_gets_no_repair_that_would_not_last(tool, served, tmp_path):
    make_project(tmp_path / "sim", tool, served, '"trainer"')
    prefix = checked(status=1)["environment"]
    os.chdir("/")
    said = " ".join(doctor("fix", "--yes", "--env", prefix, *QUICK, status=1).split())
    assert "in its project's folder" in said


@pytest.mark.parametrize(
    ("platforms", "expected"),
    [
        ('["HERE"]', '[feature.gpu.system-requirements]\ncuda = "12"'),
        ('[{ platform = "HERE", cuda = "13" }]', '[{ platform = "HERE", cuda = "12" }]'),
        ('[{ platform = "HERE", cuda = "12.4" }]', 'cuda = "12.4"'),
        ('["HERE", { platform = "HERE", cuda = { driver = "13", arch = "8.6" } }]', '{ driver = "12", arch'),
        ('["HERE", { platform = "osx-arm64", macos = "14" }]', '[{platform = "HERE", cuda = "12"}, {'),
    ],
)
def test_pixi_is_told_the_drivers_cuda_in_the_manifests_own_form(platforms, expected, tmp_path):
    manifest, here = tmp_path / "pixi.toml", target_of(Options()).subdir
    manifest.write_text(f"[workspace]\nplatforms = {platforms}\n".replace("HERE", here))
    doctor("edit-project", manifest, "--tool", "pixi", "--cuda", "12", "--feature", "gpu")
    text = manifest.read_text()
    assert expected.replace("HERE", here) in text
    assert ("system-requirements" in text) == ("{" not in platforms)


@pytest.mark.tools
@pytest.mark.parametrize("how", ["pasted", "--project"])
@pytest.mark.parametrize("declares", ["pytorch", "trainer"])
@pytest.mark.parametrize("tool", ["pixi"], indirect=True)
def test_pixi_repairs_one_of_its_environments(tool, declares, how, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PIXI_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pixi-cache"))
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "12.9")
    channel, project = tmp_path / "channel", tmp_path / "sim"
    for build, cuda, depends in (("cpu_0", None, []), ("cuda126_0", "12.6", ["__cuda"])):
        files = torch_files(cuda) | {"torch/__init__.py": ""}
        files["torch-2.10.0.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: torch\nVersion: 2.10.0\n"
        in_site = {f"lib/python{PYTHON}/site-packages/{path}": text for path, text in files.items()}
        publish_conda(channel, "pytorch", "2.10.0", build, in_site, depends)
    publish_conda(channel, "trainer", "1.0", depends=["pytorch"])
    project.mkdir()
    (project / "pixi.toml").write_text(
        f'[workspace]\nchannels = ["{channel.as_uri()}", "conda-forge"]\nplatforms = ["linux-64"]\n\n'
        f'[dependencies]\npython = "{PYTHON}.*"  # keep this comment\n\n'
        f'[feature.gpu.dependencies]\n{declares} = "*"\n\n[environments]\ntrain = ["gpu"]\n'
    )
    os.chdir(project)
    run(*SYNC[tool])
    before = fingerprint(project)
    assert checked("--env", "train", status=1)["findings"][0]["rule"] == "cpu-build"
    assert checked("--lock", "pixi.lock", status=1)["findings"][0]["rule"] == "cpu-build"
    if how == "pasted":
        paste("--env", "train")
    else:
        assert "Repaired and verified" in doctor("fix", "--project", "--yes", "--env", "train", *QUICK)
        doctor("undo", "--yes", "--env", "train")
        assert fingerprint(project) == before
        doctor("fix", "--project", "--yes", "--env", "train", *QUICK)
    run(*SYNC[tool], "--locked")
    assert checked("--env", "train")["status"] == checked("--lock", "pixi.lock")["status"] == "ok"
    assert "# keep this comment" in (project / "pixi.toml").read_text()


def test_pip_leaves_nothing_of_a_staged_record_that_had_licences(tmp_path):
    """Poetry uninstalls with pip. An empty dist-info would count as the old release."""
    original = tmp_path / "bindings-13.0.dist-info"
    (original / "licenses").mkdir(parents=True)
    (original / "licenses/LICENSE").write_text("MIT")
    (original / "METADATA").write_text("Metadata-Version: 2.4\nName: bindings\nVersion: 13.0\n")
    (original / "RECORD").write_text("bindings.py,,\n")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "stage")
    site = tmp_path / f"stage/lib/python{PYTHON}/site-packages"
    seed_record(str(original), site / original.name)
    (site / "bindings.py").touch()
    run(sys.executable, "-m", "pip", "--python", tmp_path / "stage", "uninstall", "--yes", "bindings")
    assert os.listdir(site) == ["bindings.py"]
