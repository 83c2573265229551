"""The Dockerfiles are built by test_image_builds.py."""

import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from image_materials import conda_packages
from images import EXAMPLES, ROOT
from support.environments import clean_variables, doctor
from support.frameworks import add_cupy


def run(*command, **variables):
    words = [str(word) for word in command]
    return subprocess.run(words, env=clean_variables(**variables), capture_output=True, text=True, cwd="/")


def test_the_entry_point_starts_the_service_only_on_a_sound_host(torch_env, stand_in_driver):
    def start(**variables):
        service = ("sh", "-c", 'echo "$0"; exit 7', "two words")
        stored = {"CUDADOCTOR_ENV": torch_env.prefix, "CUDADOCTOR_QUICK": 1, "CUDADOCTOR_GPU": "A100"}
        return run(
            EXAMPLES / "entrypoint.sh", *service, LD_LIBRARY_PATH=stand_in_driver, **stored | variables
        )

    sound, hidden = start(), start(CUDA_VISIBLE_DEVICES="", FAKE_FAIL="cuInit=100")
    assert (sound.returncode, sound.stdout) == (7, "two words\n")
    assert (hidden.returncode, hidden.stdout) == (1, "")
    assert "CUDA_VISIBLE_DEVICES" in hidden.stderr
    assert start(CUDADOCTOR_ENV="/no/such").returncode == 7


def test_the_preflight_check_stops_a_script_with_the_cause(env):
    def start():
        return run(env.python, EXAMPLES / "preflight.py", CUDA_VISIBLE_DEVICES="")

    ours = [folder for folder in sys.path if folder.endswith("site-packages")]
    env.write("doctor.pth", "".join(f"import site; site.addsitedir({folder!r})\n" for folder in ours))
    assert start().stdout == "Training starts here.\n"
    add_cupy(env)
    stopped = start()
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "cupy" in stopped.stderr and "Traceback" not in stopped.stderr


def test_the_teams_rule(numba_env):
    rule = EXAMPLES / "team-rule.yaml"
    assert doctor("rules", "test", rule).returncode == 0
    assert numba_env.quick("--rules", rule).rules == []
    assert numba_env.quick("--rules", rule, NUMBA_CACHE_DIR="/shared/cache").rules == ["team-numba-cache"]


def test_the_workflows_last_step_gates_the_projects_venv(torch_env, tmp_path):
    step = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())["jobs"]["check"]["steps"][-1]
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    torch_env.prefix.rename(tmp_path / ".venv")
    result = doctor(*shlex.split(step["run"])[1:], cwd=tmp_path, GITHUB_STEP_SUMMARY=tmp_path / "summary")
    assert result.returncode == 1
    assert "::error title=cudadoctor damaged-package::" in result.stdout


@pytest.mark.tools
def test_actionlint_accepts_the_workflow(tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("actionlint comes from conda-forge, through micromamba")
    tools = conda_packages(tmp_path / "tools", "actionlint")
    result = run(tools / "bin/actionlint", *EXAMPLES.glob("github-*.yml"), PATH=tools / "bin")
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.tools
def test_a_caller_of_the_api_is_type_checked(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text("import cudadoctor\ncudadoctor.check(quick='no').plan()[0].safty\ncudadoctor.chek\n")
    mypy = (sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}")
    lines = run(*mypy, EXAMPLES / "preflight.py", wrong, MYPYPATH=ROOT).stdout.splitlines()
    assert lines[-1].startswith("Found 3 errors in 1 file")
