"""What an application and its plug-ins require, against what is installed."""

import json

import pytest
from support.environments import doctor


@pytest.fixture
def app(tmp_path, numba_env):
    (tmp_path / "start.sh").write_text("env/bin/python main.py\n")
    return tmp_path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def found(result):
    return [(finding["rule"], finding["severity"], finding["subject"]) for finding in result.roots]


def test_what_is_missing_is_named_with_its_file_and_line(app, numba_env):
    write(
        app,
        {
            "requirements.txt": "numba-cuda\r\n\r\nSix>=1.16\r\n-r more.txt\r\n".encode("utf-16"),
            "more.txt": "tqdm; sys_platform == 'linux'\n",
            "custom_nodes/masks/requirements.txt": "einops\nsam @ git+https://me:hunter2222@example.org/sam\n",
            "custom_nodes/own/requirements.txt": "--index-url https://example.org/simple\nprivate\n",
        },
    )
    result = numba_env.quick()
    assert found(result) == [
        ("requirement-missing", "error", app.name),
        ("requirement-missing", "warning", "custom_nodes/masks"),
        ("requirement-missing", "warning", "custom_nodes/own"),
    ]
    assert result.roots[0]["evidence"] == [f"six>=1.16: {app}/requirements.txt:3", f"tqdm: {app}/more.txt:1"]
    plan = numba_env.plan()
    assert plan.descriptions[0] == "Install six>=1.16, tqdm and einops"
    assert "numba-cuda==0.30.4" in plan.commands[0]
    assert f"{app}/custom_nodes/masks/requirements.txt:2 takes it from" in plan.descriptions[1]
    assert plan.descriptions[2].endswith("https://example.org/simple")
    assert "hunter2222" not in result.stdout + plan.stdout


def test_what_only_looks_missing_raises_no_alarm(app, numba_env):
    for name in ("opencv-python-headless", "segment", "rocm-helper"):
        record = numba_env.record(name, "4.10", [])
    (record / "direct_url.json").write_text(json.dumps({"url": "https://example.org/a/tool.git"}))
    write(
        app,
        {
            "requirements.txt": "numba\nnumpy\nonly-for-nvidia\n",
            "requirements_amd.txt": "numba\nnumpy\nrocm-helper\n",
            "requirements-cuda.txt": "an-addition\n",
            "requirements-dev.txt": "pytest\n",
            "config.json": '{"disabled_extensions": ["off"]}',
            "extensions/off/requirements.txt": "six\n",
            "custom_nodes/old.disabled/requirements.txt": "six\n",
            "custom_nodes/.disabled/older/requirements.txt": "six\n",
            "custom_nodes/masks/requirements.txt": (
                "opencv-python>=5\npywin32; os_name == 'nt'\nargparse\nnvidia-cublas-cu11\n"
                "numpy==1.26.4; python_version<'3'\n-e .\n-r gone.txt\n"
                "git+https://example.org/a/tool@main\ngit+https://example.org/a/segment.git\n"
                "not a requirement\nfast  # optional\n\n# Optional: for video\nav\n#decord\nimageio\n"
            ),
            "custom_nodes/pinned/requirements.txt": "segment==4.9\n",
        },
    )
    result = numba_env.quick()
    assert found(result) == []
    assert "fast, av and imageio" in result.note("requirement-optional")
    assert (
        result.note("requirement-differs")
        == "custom_nodes/pinned asks for segment==4.9, and gets segment 4.10."
    )


def test_a_plain_projects_requirements_are_not_judged(tmp_path, numba_env):
    write(tmp_path, {"requirements.txt": "six\n", "train.sh": "env/bin/python main.py\n"})
    assert doctor("check", "--build", "--quick", "--format", "json", cwd=tmp_path).rules == []


def test_a_line_that_fights_the_gpu_stack_is_named(app, numba_env):
    lines = "numpy>=2.5\nnumba-cuda==0.20.0\nnumba-cuda>=0.20\nnumpy<2\n"
    write(app, {"custom_nodes/masks/requirements.txt": lines})
    result, file = numba_env.quick(), app / "custom_nodes/masks/requirements.txt"
    assert found(result) == [("requirement-fights-stack", "warning", "custom_nodes/masks")]
    assert result.roots[0]["evidence"] == [
        f"{file}:1: numpy>=2.5 would break numba-cuda 0.30.4, which needs numpy<2.5",
        f"{file}:2: numba-cuda==0.20.0 would replace numba-cuda 0.30.4",
    ]


def test_a_package_that_is_too_old_for_the_application_itself_is_a_warning(app, numba_env):
    numba_env.record("transformers", "4.40.0", [])
    write(app, {"requirements.txt": "transformers>=4.50.3\n", "venv/bin/python": ""})
    result = numba_env.quick()
    assert found(result) == [("requirement-differs", "warning", app.name)]
    assert f"{app}/venv" in result.note("application-has-other-pythons")


def test_extensions_that_come_switched_off_count_once_they_are_named(app, numba_env):
    files = dict.fromkeys(["server.py", "one_click.py"], "")
    files |= {f"extensions/{name}/requirements.txt": "six\n" for name in ("speech", "search")}
    write(app, files | {"user_data/CMD_FLAGS.txt": "# --extensions search\n--extensions speech --listen\n"})
    assert found(numba_env.quick()) == [("requirement-missing", "warning", "extensions/speech")]


@pytest.mark.parametrize(
    ("lines", "rules"), [("numba\nnumpy\nsix", ["requirement-missing"]), ("numpy\na\nb", [])]
)
def test_an_application_without_a_python_runs_in_one_that_has_most_of_its_requirements(
    tmp_path, numba_env, lines, rules
):
    write(tmp_path / "clone", {"requirements.txt": lines, "custom_nodes/example.py": ""})
    arguments = ("check", "--build", "--quick", "--format", "json")
    assert doctor(*arguments, cwd=tmp_path / "clone", VIRTUAL_ENV=numba_env.prefix).rules == rules
