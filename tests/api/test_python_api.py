import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.environments import clean_variables

import cudadoctor

HOST_TOOLKIT = "nvcc-other-major"


def in_fresh_python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(
        command, env=clean_variables(**variables), capture_output=True, text=True, check=True
    )


def test_a_healthy_environment(torch_env):
    report = cudadoctor.check(torch_env.prefix, driver=550, gpu="A100", quick=True, ignore=HOST_TOOLKIT)
    assert report and report.ok
    assert (report.status, report.exit_status, report.errors, report.plan()) == ("ok", 0, (), ())


def test_findings_and_plan_are_the_command_lines(torch_env, capfd):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()
    report = cudadoctor.check(torch_env.prefix, build=True, quick=True)
    assert not report and report.exit_status == 1
    assert isinstance(report.errors[0], cudadoctor.Finding)
    assert [f.message for f in report.findings] == [f["message"] for f in torch_env.quick().json["findings"]]
    assert isinstance(report.plan()[0], cudadoctor.Step)
    assert [step.description for step in report.plan()] == torch_env.plan().descriptions
    assert f"[{report.errors[0].rule}]" in str(report)
    assert capfd.readouterr() == ("", "")


def test_the_default_is_the_callers_python_whatever_the_settings_say(env, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(env.prefix))
    monkeypatch.setenv("CUDADOCTOR_ENV", str(env.prefix))
    report = cudadoctor.check(build=True, quick=True)
    assert (report.status, report.exit_status) == ("incomplete", 3)
    assert sys.prefix in report.incomplete[0]


@pytest.mark.parametrize(
    "options", [{"env": "/no/such"}, {"driver": "new"}, {"gpu": ["A100", "Voodoo"]}, {"ignore": "no-such"}]
)
def test_bad_options_raise(options):
    with pytest.raises(cudadoctor.DoctorError):
        cudadoctor.check(**options)


def test_it_works_from_several_threads(torch_env):
    def status(driver):
        return cudadoctor.check(torch_env.prefix, driver=driver, quick=True, ignore=[HOST_TOOLKIT]).status

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(status, ["470", "550"])) == ["error", "ok"]


def test_a_full_check_leaves_the_caller_as_it_was(numba_env, stand_in_driver):
    code = """
import json, os, signal, sys, cudadoctor
def state(): return dict(os.environ), os.getcwd(), str(signal.getsignal(signal.SIGTERM)), sys.stdout.errors
before = state()
text = str(cudadoctor.check(sys.argv[1]))
assert state() == before
print(json.dumps([text, list(sys.modules), open("/proc/self/maps").read()]))
"""
    result = in_fresh_python(code, numba_env.prefix, LD_LIBRARY_PATH=stand_in_driver)
    text, modules, mapped = json.loads(result.stdout)
    assert "driver starts" in text and not result.stderr
    assert not {"cuda", "pynvml", "numba", "numpy", "typer", "rich"} & set(modules)
    assert not any(name in mapped for name in ("libcuda", "libnvrtc", "libnvvm", "libnvidia"))


def test_importing_the_package_loads_nothing_else():
    code = "import sys, cudadoctor; print(*(name for name in sys.modules if name.startswith('cudadoctor')))"
    assert in_fresh_python(code).stdout.split() == ["cudadoctor"]
    assert all(getattr(cudadoctor, name) for name in dir(cudadoctor))
    assert not hasattr(cudadoctor, "examine")
