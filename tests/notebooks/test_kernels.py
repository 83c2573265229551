"""`--kernel`: finding a kernel, examining it under its own variables, and repairing its kernel.json."""

import codecs
import os

import pytest
from support.conda_prefix import add_conda_package, make_conda_prefix
from support.environments import doctor
from support.kernels import MODULE, Kernel

from cudadoctor.apply.activation.kernel import _edited
from cudadoctor.distributions.kernel_specs import KernelSpec
from cudadoctor.model.facts.environment import Environment, VariableChange, with_changes

pytestmark = pytest.mark.usefixtures("no_host_toolkit")
SHADOWED = ["library-shadowed"]


def families(result):
    return [finding["family"] for finding in result.roots]


def test_a_kernels_variable_is_named_repaired_and_restored(torch_env, old_toolkit, tmp_path):
    variables = {"LD_LIBRARY_PATH": f"{old_toolkit}:/opt/a$$b", "NOTE": "é"}
    kernel = Kernel(tmp_path, [torch_env.python, *MODULE], env=variables)
    kernel.file.write_bytes(kernel.file.read_bytes().replace(b"\n", b"\r\n"))
    before, script = kernel.file.read_bytes(), (torch_env.prefix / "bin/activate").read_bytes()
    assert families(kernel.check("--quick")) == SHADOWED

    fixed = kernel.fix("--quick")
    assert fixed.returncode == 0 and "cudadoctor undo --kernel lab" in fixed.stdout
    assert kernel.spec["env"] == {"LD_LIBRARY_PATH": "/opt/a$$b", "NOTE": "é"}
    assert kernel.file.read_bytes() == before.replace(f"{old_toolkit}:".encode(), b"")
    assert (torch_env.prefix / "bin/activate").read_bytes() == script
    assert kernel.doctor("run", "--", "printenv", "LD_LIBRARY_PATH").stdout == "/opt/a$b\n"

    assert kernel.doctor("undo", "--yes").returncode == 0
    assert kernel.file.read_bytes() == before


def test_undo_keeps_a_later_edit_of_the_file(torch_env, old_toolkit, tmp_path):
    kernel = Kernel(tmp_path, [torch_env.python, *MODULE], env={"LD_LIBRARY_PATH": old_toolkit})
    assert kernel.fix("--quick").returncode == 0
    kernel.file.write_text(kernel.file.read_text().replace("My Lab", "Renamed"))
    undone = kernel.doctor("undo", "--yes")
    assert undone.returncode == 1 and "kernel.json" in undone.stdout
    assert kernel.spec["display_name"] == "Renamed"


def test_a_repair_in_the_activation_scripts_does_not_reach_a_kernel(torch_env, old_toolkit, tmp_path):
    words = ("--env", torch_env.prefix, "--build", "--quick", "--yes")
    shell = {"LD_PRELOAD": old_toolkit / "libnvJitLink.so.12"}
    assert doctor("fix", *words, **shell).returncode == 0
    kernel = Kernel(tmp_path, [torch_env.python, *MODULE])
    assert families(kernel.check("--quick", **shell)) == SHADOWED


@pytest.mark.parametrize("start", ['exec {python} "$@"', 'exec {python} -m ipykernel_launcher "$5" "$6"'])
def test_a_launcher_has_the_last_word(torch_env, old_toolkit, tmp_path, start):
    kernel = Kernel(tmp_path, ["bash", "{resource_dir}/start.sh", *MODULE])
    lines = [f"export LD_LIBRARY_PATH={old_toolkit}", start.format(python=torch_env.python)]
    kernel.file.with_name("start.sh").write_text("\n".join(lines))
    plan = kernel.doctor("fix", "--dry-run", "--build", "--quick", "--format", "json")
    [step] = plan.json["steps"]
    assert step["safety"] == "manual" and "which sets LD_LIBRARY_PATH" in step["description"]


def test_a_conda_kernel_gets_its_prefix(tmp_path):
    prefix = make_conda_prefix(tmp_path / "science")
    source = f"import os\nassert os.environ['CONDA_PREFIX'] == {str(prefix)!r}"
    add_conda_package(prefix, "arrays", {"arrays/__init__.py": source}, ["cuda-version"])
    kernel = Kernel(tmp_path, [prefix / "bin/python", *MODULE])
    assert kernel.check().rules == ["kernel-not-activated"]
    assert kernel.fix().returncode == 0
    assert kernel.spec["env"] == {"CONDA_PREFIX": str(prefix)}


def test_a_conda_kernel_that_needs_a_script_is_sent_to_conda_run(tmp_path):
    prefix = make_conda_prefix(tmp_path / "science")
    add_conda_package(
        prefix, "arrays", {"arrays/__init__.py": "import os\nos.environ['DATA']"}, ["cuda-version"]
    )
    (prefix / "etc/conda/activate.d/arrays.sh").write_text("export DATA=/data")
    kernel = Kernel(tmp_path, [prefix / "bin/python", *MODULE])
    [step] = kernel.doctor("fix", "--dry-run", "--build", "--format", "json").json["steps"]
    assert step["resolves"] == ["kernel-not-activated"] and "conda run" in step["description"]


def test_a_kernel_is_found_by_the_name_in_the_menu(env, tmp_path):
    kernel = Kernel(tmp_path, [env.python, *MODULE])
    kernel.name = "my lab"
    assert "(kernel lab)" in " ".join(kernel.doctor("check", "--quick").stdout.split())
    kernel.name = "lob"
    refused = kernel.doctor("check")
    assert refused.returncode == 2 and "no such Jupyter kernel: lob. The kernels are lab" in refused.stderr


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (codecs.BOM_UTF8 + b'{"argv": ["python"]}', "byte order mark"),
        (b'{"argv": ["python"],}', "no kernel that Jupyter could start"),
        (b'{"argv": ["python"], "env": {"A": 1}}', "$.env"),
        (b"{}", "no argv"),
        (b'{"argv": ["R"], "language": "R"}', "a kernel for R"),
        (b'{"argv": ["/gone/python", "-m", "ipykernel_launcher"]}', "/gone/python cannot be started"),
        (b'{"argv": ["srun", "python", "-m", "ipykernel_launcher"]}', "through srun"),
    ],
)
def test_a_kernel_that_cannot_be_examined_gets_a_message(tmp_path, content, complaint):
    kernel = Kernel(tmp_path, [])
    kernel.file.write_bytes(content)
    result = kernel.doctor("check")
    assert result.returncode == 2 and complaint in result.stderr and str(kernel.file) in result.stderr


@pytest.mark.parametrize("server", [{}, {"P": "/bad"}, {"P": "/a:/bad"}], ids=str)
@pytest.mark.parametrize("own", [{}, {"P": "/bad"}, {"P": "/bad:${P}"}, {"P": "$P:/x"}], ids=str)
def test_each_change_gives_the_wanted_value_under_jupyters_templates(server, own):
    environment = Environment("/env", "/env/bin/python", "3.12", "venv", "--kernel", "linux", "x86_64")
    changes = [("drop", "/bad"), ("unset", ""), ("prepend", "/$new"), ("set", "${P}"), ("unset", "")]
    spec = KernelSpec(("python", *MODULE), own)
    for action, value in changes:
        change = VariableChange(action, "P", value)
        wanted = with_changes(spec.variables(server), [change], "linux")
        spec = _edited(spec, change, server, environment)
        assert spec.variables(server) == wanted
        assert os.path.basename(spec.argv[-5]) == "python" and list(spec.argv[-4:]) == MODULE
