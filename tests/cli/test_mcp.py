"""`cudadoctor mcp`, through the SDK's own client."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client
from support.environments import Venv, clean_variables
from support.indexes import publish

from cudadoctor.report.json_brief import MOST_BYTES, check_answer

pytestmark = pytest.mark.anyio
TARGET = {"driver": "470", "gpu": ["T4"]}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def client_of(env, cwd, **variables):
    words = ["mcp", "--env", str(env.prefix)]
    program = os.path.join(os.path.dirname(sys.executable), "cudadoctor")
    server = StdioServerParameters(command=program, args=words, env=clean_variables(**variables), cwd=cwd)
    async with Client(stdio_client(server)) as client:
        yield client


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.model_dump_json().encode()) < 4000
    return json.loads(result.content[0].text)


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def files_of(folder):
    return {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


async def test_each_tool_answers_briefly_and_changes_nothing(torch_env, toolkit, tmp_path):
    publish(tmp_path / "index", "plain", "1.0")
    index = {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri(), "UV_NO_CONFIG": 1, "UV_NO_CACHE": 1}
    (tmp_path / "typer.py").write_text("raise SystemExit('imported from the project')")
    before = files_of(torch_env.prefix)
    async with client_of(torch_env, tmp_path, CUDA_HOME=toolkit, **index) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["check", "explain", "why", "resolve", "plan"]
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)

        checked = await answer(client, "check", quick=True, **TARGET)
        planned = await answer(client, "plan", quick=True, **TARGET)
        explained = await answer(
            client, "explain", text="--help\nCUDA driver version is insufficient", **TARGET
        )
        followed = await answer(client, "why", name="nvjitlink", build=True, quick=True)
        resolved = await answer(client, "resolve", specs=["plain"], driver="570")
        pasted = await answer(client, "check", text="torch==2.5.1+cpu\r\n", driver="570", gpu=["A100"])
    assert files_of(torch_env.prefix) == before

    assert "the driver is too old" in checked["verdict"] and planned["verdict"] == checked["verdict"]
    assert [finding["rule"] for finding in checked["findings"]] == ["driver-too-old"]
    assert checked["steps"] == planned["steps"] and checked["steps"][0]["command"][:2] == ["uv", "pip"]
    assert checked["repair"][-5:] == ["fix", "--yes", "--driver=470", "--gpu=T4", f"--env={torch_env.prefix}"]
    assert (explained["causes"][0]["rule"], explained["causes"][0]["confirmed"]) == ("driver-too-old", True)
    assert followed["searches"][0]["winner"]["path"].endswith("nvidia/nvjitlink/lib/libnvJitLink.so.12")
    assert pasted["findings"][0]["rule"] == "cpu-build" and "repair" not in pasted
    assert (resolved["fits"], resolved["packages"]) == (True, ["plain 1.0"])


@pytest.mark.stacks
async def test_an_agent_repairs_a_real_torch_with_the_command_that_it_is_given(tmp_path):
    env, uv = Venv(tmp_path / "env"), [sys.executable, "-m", "uv", "-q", "pip", "install", "-p"]
    subprocess.run([*uv, env.prefix, "torch==2.5.1", "numpy", "pillow"], check=True)
    subprocess.run([*uv, env.prefix, "--no-deps", "torchvision==0.21.0"], check=True)
    target, before = {"driver": "570", "gpu": ["A100"]}, files_of(env.prefix)
    async with client_of(env, tmp_path) as client:
        broken = await answer(client, "check", **target)
        assert [finding["rule"] for finding in broken["findings"]] == ["addon-abi-mismatch"]
        assert files_of(env.prefix) == before
        subprocess.run(broken["repair"], cwd="/", env=clean_variables(), check=True)
        assert (await answer(client, "check", **target))["status"] == "ok"
    shutil.rmtree(env.prefix)


async def until(condition):
    with anyio.fail_after(120):
        while not condition():
            await anyio.sleep(0.05)


async def test_the_server_outlives_bad_arguments_a_crash_and_a_cancellation(env, tmp_path):
    scratch, started, stuck = tmp_path / "scratch", tmp_path / "started", tmp_path / "stuck/python"
    scratch.mkdir()
    stuck.parent.mkdir()
    stuck.write_text(f"#!/bin/sh\necho $$ > {started}\nexec sleep 600\n")
    stuck.chmod(0o755)

    def probe_runs():
        return started.exists() and (pid := started.read_text().strip()) and os.path.exists(f"/proc/{pid}")

    async with client_of(env, tmp_path, TMPDIR=scratch, HF_TOKEN="hf_S3CRETS3CRET") as client:
        assert "it takes env, build" in await refusal(client, "check", environment="other")
        assert "valid list" in await refusal(client, "check", gpu=89)
        assert "null" in await refusal(client, "check", env="a\0b")
        assert "address" in await refusal(client, "resolve", specs=["x @ https://host/x.tar.gz"])
        assert "'--loosen' is no requirement" in await refusal(client, "resolve", specs=["--loosen"])
        message = await refusal(client, "plan", env="--yes hf_S3CRETS3CRET")
        assert "no such environment: --yes" in message and "S3CRET" not in message

        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "check", {"env": str(stuck)})
            await until(probe_runs)
            overlapping = await answer(client, "explain", text="driver-too-old")
            assert overlapping["causes"][0]["rule"] == "driver-too-old" and probe_runs()
            calls.cancel_scope.cancel()
        await until(lambda: not (probe_runs() or list(scratch.iterdir())))

        stuck.write_text("#!/bin/sh\nkill -9 $PPID\n")
        assert "status -9 and no answer" in await refusal(client, "check", env=str(stuck))
        assert len((await client.list_tools()).tools) == 5


@pytest.mark.parametrize(("faults", "most_bytes"), [(1, 4000), (30, MOST_BYTES), (3000, MOST_BYTES)])
def test_an_answer_is_bounded_and_cuts_no_command(faults, most_bytes):
    def finding(number):
        step = {"safety": "safe", "command": ["pip", "install", *(f"p{number}-{n}" for n in range(15))]}
        text = {"message": "長" * 900, "evidence": ["/caf\udce9" * 500] * 40}
        return {"severity": "error", "caused_by": None, "steps": [step], **text}

    findings = list(map(finding, range(faults)))
    for each in findings[30:]:
        each["evidence"] = []
    text = check_answer({"status": "error", "findings": findings, "checks": []}, ["cudadoctor", "fix"])
    brief = json.loads(text)
    assert len(text.encode()) < most_bytes and brief["shortened"] and brief["repair"] == ["cudadoctor", "fix"]
    assert brief.get("steps") == ([each["steps"][0] for each in findings] if faults <= 30 else None)


def test_without_the_extra_one_line_says_how_to_get_it():
    script = "import sys; sys.modules['mcp'] = None; import cudadoctor.__main__"
    variables = clean_variables(CUDADOCTOR_FORMAT="json")
    result = subprocess.run(
        [sys.executable, "-c", script, "mcp"], env=variables, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert 'install --force ".[mcp]"' in result.stderr
