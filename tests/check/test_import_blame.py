"""A failed import names the packages that disagree, by who owns its frames and modules."""

import pytest
from support.imports import CODE, NEEDS_CUDA, add_gpu_package, add_python_package, marks

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

NAMESPACE = "from space import tool\nlen(tool.__file__)"


@pytest.mark.parametrize(
    "source",
    [
        "import helper.ops",
        "from helper import removed",
        "import helper\nhelper.removed",
        "import helper\nhelper.register('twice')",
        "raise RuntimeError('kernels needs Helper 1.5 or less')",
        "try: import helper.ops\nexcept ImportError: raise RuntimeError('see our manual')",
    ],
)
def test_the_other_package_is_named(env, source):
    add_python_package(env, "helper", "def register(name): raise ValueError(name)", version="2.0")
    add_gpu_package(env, "kernels", source, ["helper"])
    result = env.check("--build")
    assert result.rules == ["import-mismatch"]
    assert "kernels 1.0 does not work with helper 2.0" in result.words
    assert "kernels/__init__.py:" in result.words


def test_a_module_on_the_failing_line_leads_to_its_package(env):
    env.record("space-tool", "2.0", [env.write("space/tool/data.txt")])
    add_gpu_package(env, "kernels", NAMESPACE)
    assert "does not work with space-tool 2.0" in env.check("--build").words


def test_a_name_that_a_namespace_lacks_leads_to_the_package_that_was_required(env):
    env.record("space-finder", "1.0", [env.write("space/finder/__init__.py")])
    env.record("space-python", "13.0", [])
    add_gpu_package(env, "kernels", "from space import driver", ["space-python"])
    assert "does not work with space-python 13.0" in env.check("--build").words


def test_what_is_missing_is_told_apart_and_the_last_resort_shows_the_exception(env):
    add_python_package(env, "lite", "import lite._ext", NEEDS_CUDA)
    add_python_package(env, "quiet", "try: import quiet._C\nexcept ImportError as e: print(e)", NEEDS_CUDA)
    add_gpu_package(env, "old", "import pkg_resources_of_old")
    add_gpu_package(env, "odd", "raise KeyError('colour')")
    env.nvidia_wheel(NEEDS_CUDA[0], "12.4", "nvidia/cuda_runtime/lib/libcudart.so.12")
    roots = {finding["subject"]: finding for finding in env.check("--build").roots}
    assert {name: finding["rule"] for name, finding in roots.items()} == {
        "lite": "import-lacks-binary",
        "quiet": "uncompiled-package",
        "old": "import-lacks-module",
        "odd": "live-test-failed",
    }
    assert "odd 1.0" in roots["odd"]["message"]
    assert "KeyError: 'colour'" in roots["odd"]["evidence"]


@pytest.mark.parametrize(
    ("module", "requires", "step"),
    [
        ("pkg_resources", [], "Install setuptools<82"),
        ("yaml", [], "Install pyyaml"),
        ("colours", ["pycolours>=2; extra == 'all'"], "Install pycolours>=2"),
        ("colours", ["colours @ https://example.org/c.whl ; extra == 'all'"], "Install a package that has"),
        ("colours", [], "Install a package that has"),
    ],
)
def test_a_missing_module_is_traced_only_to_a_package_that_is_known_to_have_it(env, module, requires, step):
    add_python_package(env, "setuptools", version="82.0")
    add_gpu_package(env, "kernels", f"import {module}", requires)
    (finding,) = env.check("--build").roots
    assert finding["steps"][0]["description"].startswith(step)


def test_each_package_with_no_binary_for_this_torch_is_named(torch_env):
    for name, file in {"lists": "torch-2.{}/libops.so", "capsules": "libaddon_torch2{}-cuda.so"}.items():
        files = [torch_env.library(f"{name}/{file.format(minor)}", gpu_code=CODE) for minor in (3, 4)]
        source = torch_env.write(f"{name}/__init__.py", "import torch\nraise ImportError('not compatible')")
        torch_env.record(name, "1.0", [*files, source], ["torch"])
    roots = torch_env.check("--build").roots
    assert [root["rule"] for root in roots] == ["import-lacks-build"] * 2
    assert roots[0]["message"].endswith("has no binary for torch 2.5.1, only for torch 2.3 and 2.4.")
    assert roots[0]["steps"][0]["safety"] == "unsafe"


def test_one_moved_package_is_one_finding_and_a_hiding_copy_is_its_cause(env, tmp_path):
    outside = tmp_path / "outside"
    add_python_package(env, "numpy", version="2.2")
    outside.mkdir()
    for path in env.site.glob("numpy*"):
        path.rename(outside / path.name)
    add_python_package(env, "numpy", "float_ = float", version="1.26")
    add_gpu_package(env, "first", "from numpy import float_", ["numpy<2"])
    add_gpu_package(env, "second", "import numpy\nnumpy.float_")
    assert env.check("--build").rules == []
    hidden = env.check("--build", PYTHONPATH=outside)
    assert (hidden.rules, hidden.returncode) == (["dependency-shadowed"], 1)

    add_python_package(env, "numpy", version="1.26")
    assert env.check("--build").rules == ["import-mismatch"]


def test_a_broken_pin_on_numpy_is_a_warning_and_other_pins_are_not(env):
    add_python_package(env, "numpy", version="2.2")
    add_python_package(env, "rich", version="14")
    add_gpu_package(env, "kernels", "", ["numpy<2", "rich<10"])
    [finding] = env.check("--build").roots
    assert (finding["severity"], finding["message"]) == (
        "warning",
        "kernels 1.0 needs numpy<2, but gets numpy 2.2.",
    )


def test_a_frameworks_client_counts_only_where_the_framework_is_at_fault(torch_env):
    add_python_package(torch_env, "upscaler", "from torch import removed", ["torch"])
    add_python_package(torch_env, "trainer", "import absent_logger", ["torch"])
    add_python_package(torch_env, "plotter", "raise SystemExit(3)")
    result = torch_env.check("--build")
    assert [(finding["rule"], finding["subject"]) for finding in result.roots] == [
        ("import-mismatch", "upscaler")
    ]
    assert "absent_logger" in result.note("import-lacks-module")
    assert "plotter" not in marks(result)


def test_a_variable_that_breaks_the_import_is_named(env):
    add_gpu_package(env, "kernels", "import os\nos.listdir(os.environ.get('KERNELS_DATA', '/'))")
    result = env.check("--build", KERNELS_DATA="/no/such/folder", KERNELS_COLOUR="red")
    assert result.rules == ["variable-breaks-import"]
    assert "while KERNELS_DATA is set" in result.words


def test_two_builds_that_write_the_same_python_files_conflict(env):
    env.record("search-gpu", "1.0", [env.write("search/__init__.py", "gpu = True")])
    env.record("search-cpu", "1.0", [env.write("search/__init__.py", "")])
    assert env.quick().roots[0]["message"] == "search-cpu 1.0 overwrote the files of search-gpu 1.0."


def test_a_file_in_the_current_folder_hides_a_package_and_is_not_run(env, tmp_path):
    add_gpu_package(env, "kernels")
    (tmp_path / "kernels").mkdir()
    assert env.quick(cwd=tmp_path).rules == []
    (tmp_path / "kernels.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    result = env.check("--build", cwd=tmp_path)
    assert result.rules == ["local-file-hides-package"]
    assert str(tmp_path / "kernels.py") in result.words
    assert not (tmp_path / "ran").exists()


def test_the_package_in_whose_files_it_struck_is_the_cause(torch_env):
    add_python_package(torch_env, "quantizer", "from torch import removed", ["torch", *NEEDS_CUDA])
    add_python_package(torch_env, "models", "import quantizer", ["torch"])
    assert [finding["subject"] for finding in torch_env.check("--build").roots] == ["quantizer"]


@pytest.mark.parametrize(
    ("name", "requires", "is_client"),
    [
        ("torch_tools", [], True),
        ("trainer", ["torch; extra == 'all'"], True),
        ("trainer", ["torch; extra == 'test'"], False),
    ],
)
def test_a_client_may_only_offer_its_framework_or_bear_its_name(torch_env, name, requires, is_client):
    add_python_package(torch_env, "helper")
    add_python_package(torch_env, name, "from helper import removed", requires)
    assert torch_env.check("--build").rules == ["import-mismatch"] * is_client


def test_a_package_that_calls_an_unlisted_gpu_package_is_its_client(env):
    add_gpu_package(env, "kernels")
    add_python_package(env, "physics")
    add_python_package(env, "bodies", "import physics\nphysics.dropped", ["kernels", "physics"])
    assert env.check("--build").rules == ["import-mismatch"]


def test_an_extra_that_the_error_recommends_is_installed(env):
    source = "raise RuntimeError('Empty. Run `pip install engine[pytorch]==VERSION`')"
    offers = ["engine-torch; extra == 'pytorch'", "engine-cu12==1.0; extra == 'core'"]
    add_gpu_package(env, "engine", source, offers)
    [finding] = env.check("--build").roots
    assert (finding["rule"], finding["steps"][0]["description"]) == (
        "import-lacks-extra",
        "Install engine-cu12==1.0",
    )


def test_a_modules_own_getattr_is_no_fault_of_its_own(env):
    add_python_package(
        env,
        "arrays",
        "def __getattr__(name):\n    raise AttributeError(f\"module 'arrays' has no attribute {name}\")",
    )
    add_python_package(env, "numba", "import arrays\narrays.trapz", ["arrays"], cuda="")
    add_gpu_package(env, "kernels", "import numba", ["numba"])
    assert "numba 1.0 does not work with arrays 1.0" in env.check("--build").words


def test_an_uncaught_exception_leads_to_the_dependency_of_its_namespace(env):
    add_python_package(env, "core_ffi")
    said = "terminate called after throwing an instance of 'core::ffi::Error'"
    add_gpu_package(env, "kernels", f"import os\nos.write(2, {said.encode()!r})\nos.abort()", ["core-ffi"])
    assert "kernels 1.0 does not work with core-ffi 1.0" in env.check("--build").words
