"""`check --from` and `explain` on pasted text. Every text here was written for these tests."""
# ruff: noqa: E501  (pasted lines stay whole)

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import yaml
from support.environments import doctor

from cudadoctor.catalog import load_rules
from cudadoctor.catalog.on_demand import load_messages, load_pasted_tables
from cudadoctor.errors import DoctorError
from cudadoctor.model.options import Options
from cudadoctor.model.rules import Family
from cudadoctor.report.pasted import reply, verdict, what_was_read
from cudadoctor.workflows.check import judge_of
from cudadoctor.workflows.pasted import check_text

JUDGE = judge_of(Options())


def answer(text, **options):
    return check_text("-", text, Options(**options), JUDGE)


def roots(text):
    return [finding.rule for finding in answer(text).diagnosis.roots]


def commands(text):
    return [
        " ".join(step.command) for steps in answer(text).remedies.values() for step in steps if step.command
    ]


def collect_env(
    torch="2.5.1+cu124",
    cuda="12.4",
    system="Ubuntu 22.04.4 LTS (x86_64)",
    gpu="NVIDIA GeForce RTX 4070",
    driver="550.90.07",
    available="True",
    rows=(),
):
    return "\n".join([
        f"PyTorch version: {torch}", "Is debug build: False", f"CUDA used to build PyTorch: {cuda}", "",
        f"OS: {system}", "Python version: 3.11.9 (64-bit runtime)", f"Is CUDA available: {available}",
        "CUDA runtime version: 11.5.119", f"GPU models and configuration: {gpu if gpu == 'No CUDA' else 'GPU 0: ' + gpu}",
        f"Nvidia driver version: {driver}", "", "Versions of relevant libraries:", *rows, "",
    ])  # fmt: skip


def smi(name="NVIDIA A100-SXM4-40GB", driver="535.104.05", cuda="12.2", mode="On"):
    return f"""\
| NVIDIA-SMI {driver}       Driver Version: {driver}   CUDA Version: {cuda}     |
|   0  {name}          {mode}  | 00000000:07:00.0 Off |                    0 |
"""


def pip_list(*rows):
    return "Package    Version\n---------- -------\n" + "".join(
        row.replace(" ", "     ") + "\n" for row in rows
    )


ON_CPU = collect_env(
    "2.5.1+cpu",
    "Could not collect",
    "Microsoft Windows 11 Pro",
    driver="566.36",
    available="False",
    rows=["[pip3] torch==2.5.1", "[pip3] torchvision==0.20.1"],
)
COMFY = r"""D:\art\portable>.\python_embeded\python.exe -s ComfyUI\main.py
** Platform: Windows
pytorch version: 2.6.0+cu126
Device: cuda:0 NVIDIA GeForce RTX 5080 : cudaMallocAsync
RuntimeError: CUDA error: no kernel image is available for execution on the device
"""
UNSLOTH = r"""   \\   /|    Tesla P40. Num GPUs = 1. Max memory: 23.8 GB. Platform: Linux.
O^O/ \_/ \    Torch: 2.9.0+cu128. CUDA: 6.1. CUDA Toolkit: 12.8. Triton: 3.5.0
"""
RTX_5090 = smi("NVIDIA GeForce RTX 5090", "575.57.08", "12.9")
FAULTS = {
    "collect_env": (ON_CPU, "cpu-build"),
    "vllm": (
        re.sub(": ", "      : ", collect_env("2.11.0+cu130", "13.0", available="False")),
        "driver-too-old",
    ),
    "old-cuda": (
        collect_env("1.6.0", "10.2", gpu="Tesla V100-PCIE-16GB", driver="418.67", available="No"),
        "driver-too-old",
    ),
    "old-build": (
        collect_env("1.13.1+cu117", "11.7", gpu="NVIDIA GeForce RTX 5090", driver="575.64"),
        "build-predates-gpu",
    ),
    "pip-list": (
        pip_list("numpy 2.1.0", "nvidia-nccl-cu13 2.28.9", "torch 2.11.0") + smi(),
        "driver-too-old",
    ),
    "cuda-13-wheel-without-a-suffix": (
        pip_list("nvidia-cublas 13.1.0.3", "torch 2.11.0", "tqdm 4.67.1") + smi(),
        "driver-too-old",
    ),
    "linux-by-its-driver": (
        pip_list("torch 2.11.0", "tqdm 4.67.1")
        + "Driver Version: 535.183.01 CUDA Version: 12.2\nCUDA available: False\n",
        "driver-too-old",
    ),
    "pip-on-windows": (
        pip_list("torch 2.5.1") + smi("NVIDIA GeForce RTX 3060 ...", mode="WDDM"),
        "cpu-build",
    ),
    "freeze": ("torch==2.5.1+cu121\ntorchvision==0.19.1+cu121\n", "addon-version-mismatch"),
    "label": (
        "torch==2.7.1+cu128\nflash_attn==2.7.4+cu124torch2.6.0cxx11abiFALSE\n",
        "addon-version-mismatch",
    ),
    "bare-list": ("torch==2.5.1+cpu\n", "cpu-build"),
    "conda": ("cpuonly  2.0  0  pytorch\npytorch  2.3.1  py3.11_cpu_0  pytorch\n" + smi(), "cpu-build"),
    "cut-name": (
        "torch==2.5.1+cu124\n" + smi("NVIDIA GeForce RTX 50...", "576.02", "12.9"),
        "gpu-unsupported",
    ),
    "smi-l": ("torch==2.11.0+cu130\nGPU 0: Tesla V100-SXM2-32GB (UUID: GPU-1)\n", "gpu-unsupported"),
    "comfyui": (COMFY, "gpu-unsupported"),
    "unsloth": (UNSLOTH, "gpu-unsupported"),
    "ultralytics": ("Ultralytics 8.3.1 Python-3.11.9 torch-2.4.1+cpu CPU (Intel Core i5)\n", "cpu-build"),
    "prompt": ("my RTX 3070 is idle\n>>> torch.__version__\n'2.3.0+cpu'\n", "cpu-build"),
    "cupy": (
        "CuPy Version : 14.0.0\nCUDA Build Version : 13000\nCUDA Driver Version : 12040\n",
        "driver-too-old",
    ),
    "table": ("| torch | 2.2.2+cu121 |\n| numpy | 2.1.0 |\n", "dependency-mismatch"),
    "tensorflow": ("OS: Windows 11\nGPU: RTX 3060\ntensorflow==2.16.1\n", "cpu-build"),
    "two-numbers": ("Windows 11, RTX 3060, TensorFlow 2.15.\n", "cpu-build"),
    "amd": ("torch==2.5.1+cu124\nMy card is a Radeon RX 6800\n", "cuda-build-on-amd"),
}
HEALTHY = {
    "nvcc-is-not-torchs-cuda": collect_env(),
    "newer-minor": collect_env("2.8.0+cu128", "12.8", driver="535.104.05"),
    "pypi-has-volta": collect_env("2.8.0+cu128", "12.8", gpu="Tesla V100-SXM2-16GB"),
    "compat": collect_env("2.11.0+cu130", "13.0", gpu="NVIDIA H100 80GB HBM3"),
    "no-gpu": collect_env("2.5.1+cpu", "None", gpu="No CUDA", driver="No CUDA", available="False"),
    "mac": collect_env("2.5.1", "None", "macOS 14.5 (arm64)", "No CUDA", "No CUDA", "False"),
    "conda-in-pip-list": pip_list("mkl-fft 1.3.8", "torch 2.5.1", "torchvision 0.20.1") + smi(mode="WDDM"),
    "conda-forge-in-a-filtered-list": pip_list("torch 2.7.1", "triton 3.3.1") + RTX_5090,
    "another-conda-environment": collect_env(
        rows=["[pip3] torch==2.5.1", "[conda] pytorch 1.12.1 py3.9_cpu_0 pytorch"]
    ),
    "labels": "torch==2.10.0+cu128\ntorch_scatter==2.1.2+pt210cu128\nsageattention==2.2.0+cu128torch2.9.0andhigher.post4\n",
    "two-numbers-meet-no-pin": "torch 2.5, and\ntorchvision==0.20.1\nvllm==0.6.6\n",
    "two-numbers-cut-off": "RTX 5090\nnumpy==2.1.0\nxformers==0.0.35\ntorch 2.1",
    "typed": "Windows 11, RTX 3060\ntorch 2.5.1\n",
    "cut-label": smi(mode="WDDM") + pip_list("torch 2.5.1").rstrip(),
    "partial-jax": "jax==0.4.30\njaxlib==0.4.30\n" + smi(),
    "nightly": "torch==2.8.0.dev20250401+cu128\ntorchaudio==2.6.0.dev20250401+cu128\n",
    "install-command": collect_env() + "I first ran pip install torch==2.1.0+cpu\n",
    "other-matter": "The tokenizer drops a space.\nIt began last week.\nHere is my set-up.\ntorch==2.5.1+cpu\n",
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(name):
    text, rule = FAULTS[name]
    assert roots(text) == [rule]
    assert answer(text).exit_status(strict=False) == 1


@pytest.mark.parametrize("name", HEALTHY)
def test_what_only_looks_broken_is_not(name):
    assert (roots(HEALTHY[name]), answer(HEALTHY[name]).status) == ([], "ok")


@pytest.mark.parametrize(
    "dressed",
    [
        ON_CPU.replace("\n", "\r\n"),
        "> " + ON_CPU.replace("\n", "\n> "),
        f"<details><summary>env</summary>\n\n```text\n{ON_CPU}```\n</details>",
        re.sub(r"(?m)^(.*?):", r"- **\1:**", ON_CPU).replace("[pip3]", r"\[pip3\]"),
        ON_CPU.replace("\n", "<br>").replace(" ", "\u00a0"),
    ],
    ids=["crlf", "quote", "details", "bold", "html"],
)
def test_markup_makes_no_difference(dressed):
    assert commands(dressed) == commands(ON_CPU)
    assert "torch==2.5.1+cu124 torchvision" in commands(ON_CPU)[-1]


def test_a_cut_never_makes_a_fault():
    text = collect_env(
        system="Microsoft Windows 11", rows=["[pip3] torch==2.5.1+cu124", "[pip3] torchvision==0.20.1+cu124"]
    )
    for end in (*range(22, 30), *range(70, 80), *range(len(text) - 95, len(text))):
        assert roots(text[:end]) == [], text[:end]


@pytest.mark.parametrize("fails_first", [True, False])
def test_two_environments_are_not_blended(fails_first):
    old = collect_env("2.4.1+cu118", "11.8", gpu="Tesla P100-PCIE-16GB", driver="470.82.01")
    new = collect_env("2.11.0+cu130", "13.0", gpu="NVIDIA GeForce RTX 5090", driver="580.65.06")
    assert roots(old + new) == roots(new + old) == []
    blocks = [f"This one does not work:\n{ON_CPU}", f"This one works:\n{old}"]
    text = "\n".join(blocks if fails_first else blocks[::-1])
    assert roots(text) == ["cpu-build"]
    assert "2 environments" in what_was_read(answer(text))[-1]


def test_an_error_confirms_only_the_package_that_it_names():
    rows = "torch==2.5.1+cu124\ntorchvision==0.19.1+cu124\n"
    assert verdict(answer(rows + "RuntimeError: operator torchvision::nms does not exist\n")).startswith(
        "The cause: torchvision"
    )
    other = answer(rows + "ImportError: /x/flash_attn_2_cuda.so: undefined symbol: _ZN3c105ErrorC2E\n")
    assert not other.confirmed and "compiled add-on" in verdict(other)


def test_the_environment_rules_causes_out():
    def causes(text):
        return [cause.rule for cause in answer(text).explanation.causes]

    assert causes("torch.cuda.is_available() returns False")[0] == "cpu-build"
    assert causes(collect_env(available="False")) == ["devices-masked", "driver-uvm-wedged"]
    assert (
        causes(
            collect_env(gpu="Could not collect", driver="Could not collect", available="False")
            + "my GPU is idle\nCUDA is not available"
        )[0]
        == "driver-missing"
    )
    assert causes(HEALTHY["mac"] + "AssertionError: Torch not compiled with CUDA enabled") == [
        "no-cuda-on-macos"
    ]


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        (
            r'OSError: [WinError 126] x. Error loading "C:\e\torch\lib\fbgemm.dll" or one of its dependencies.',
            "windows-lacks-openmp",
        ),
        (r'OSError: [WinError 1114] x. Error loading "C:\e\torch\lib\c10.dll"', "cpp-runtime-too-old"),
        ("ImportError: DLL load failed while importing flash_attn_2_cuda: x", "addon-abi-mismatch"),
        ("ERROR: Failed building wheel for mamba-ssm", "nvcc-missing"),
        ("torch.cuda.is_available() is False\nCUDA driver initialization failed", "driver-refuses"),
        ("pytorch doesn't see my gpu", "cpu-build"),
        ("On a Jetson AGX, cuda.is_available() is False", "jetson-server-build"),
        ("With onnxruntime-gpu it uses only the CPU", "library-missing"),
        ("tensorflow-gpu 1.14 gives noise on my RTX 3070", "tensorflow-predates-gpu"),
        (
            "My laptop has no GPU.\nAssertionError: Torch not compiled with CUDA enabled",
            "program-asks-for-absent-gpu",
        ),
        ("RTX 4070, CUDA 11.6: CUFFT_INTERNAL_ERROR", "build-predates-gpu"),
        ("RTX 4070, CUDA 12.4: CUFFT_INTERNAL_ERROR", "library-displaced"),
        (
            "ptxas application ptx input, line 5; fatal : Unsupported .version 8.5",
            "compiler-newer-than-driver",
        ),
        ("torch==2.6.0\nUnable to load any of {libcudnn_ops.so.9}", "library-unreachable"),
        ("OSError: libtorch_cuda_cu.so: cannot open shared object file", "addon-abi-mismatch"),
        ("roi.cu:4:10: fatal error: THC/THC.h: No such file or directory", "source-predates-torch"),
        ("The editor says: no compatible GPU available", "cpu-build"),
        ("Ubuntu 22.04, torch 2.7, and cuda.is_available() gives False", "driver-too-old"),
        ("My RTX 4080 gives nvrtc: error: invalid value for --gpu-architecture", "compiler-predates-gpu"),
        ("An RTX 3080 with CUDA 10.2 gives CUBLAS_STATUS_EXECUTION_FAILED", "build-predates-gpu"),
        ("An RTX 3080 with CUDA 12.1 gives CUBLAS_STATUS_EXECUTION_FAILED", "library-displaced"),
        ("/e/torch/lib/libtorch_python.so: undefined symbol: _ZN3c104warnEv", "torch-libraries-mixed"),
        ("NameError: name 'scan_cuda' is not defined", "addon-abi-mismatch"),
        ("Faulting module name: MSVCP140.dll\nException code: 0xc0000005", "cpp-runtime-too-old"),
        ("My AMD GPU gives: RuntimeError: Found no NVIDIA driver", "cuda-build-on-amd"),
        ("An AMD APU and an RTX 3060: RuntimeError: Found no NVIDIA driver", "driver-missing"),
        ("V100: RuntimeError: Expected is_sm80 || is_sm90 to be true, but got false", "gpu-lacks-feature"),
        ("error in knn_forward: no kernel image is available for execution", "extension-lacks-gpu"),
        ("ValueError: GPTQ kernels could not be loaded", "addon-abi-mismatch"),
    ],
)
def test_symptoms_as_people_write_them(line, rule):
    judged = answer(line)
    assert (judged.explanation.causes[0].rule, judged.exit_status(strict=False)) == (rule, 3)
    assert judged.question


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Please add a dark theme.",
        "The viewer closes with exit code 0xC0000005",
        "I do not use a GPU.",
        pip_list("requests 2.32.3"),
        "Failed building wheel for lxml",
        "DLL load failed while importing _sqlite3",
        "\0\ufffd" * 99,
    ],
)
def test_nothing_to_judge(text):
    with pytest.raises(DoctorError, match="nothing to judge"):
        answer(text)


def test_a_reply_says_each_thing_once():
    text = reply(
        answer(
            "The detected CUDA version (11.8) mismatches the version that was used to compile\nFailed building wheel for gsplat\n"
        )
    )
    assert text.startswith("**The likely cause: nvcc") and text.count("another CUDA major") == 1
    assert "ninja" not in text and "--build" not in reply(answer(FAULTS["amd"][0]))


def test_a_cuda_torch_is_not_blamed_for_another_packages_cpu_build():
    assert "Another package" in verdict(answer(collect_env() + "RuntimeError: Not compiled with GPU support"))


def test_the_size_limit():
    with pytest.raises(DoctorError, match="larger than 1 MiB"):
        answer(ON_CPU + " " * (1 << 20))


def test_a_declared_gpu_takes_the_texts_place():
    assert [root.rule for root in answer(collect_env(), gpu=("RTX 5090",)).diagnosis.roots] == [
        "gpu-unsupported"
    ]


def test_the_reply_has_that_persons_python_and_installer():
    assert ".\\python_embeded\\python.exe -m pip install" in reply(answer(COMFY))
    conda = commands(FAULTS["conda"][0])
    assert conda[-1].startswith("conda install") and "--prefix" not in conda[-1]
    assert "download.pytorch.org" in commands("torch==2.5.1+cpu\n")[-1]  # it may be Windows


@pytest.mark.parametrize("system", ["", "OS: Ubuntu 24.04\n"])
def test_a_plain_release_gets_its_makers_build_of_the_same_major(system):
    (command,) = commands(
        system + pip_list("nvidia-cublas-cu12 12.6.4.1", "torch 2.7.1", "tqdm 4.67.1") + RTX_5090
    )
    assert "https://download.pytorch.org/whl/cu128 torch==2.7.1+cu128" in command


def test_the_text_stays_text_in_the_reply():
    hostile = "@someone #12 [x](https://a.example) <img src=x> ```` $(id) https://bob:S3CRET@host/"
    text = reply(
        answer(
            f"torch==2.5.1+www.a.example\nGPU 0: NVIDIA GH-1 {hostile}\nno kernel image is available {hostile}\n"
        )
    )
    outside = re.sub(r"`[^`\n]*`", "", re.sub(r"(?ms)^(`{3,})text\n.*?\n\1$", "", text))
    assert "@someone" in text and "S3CRET" not in text
    assert not re.search(r"@|#\d|GH-1|://|www\.|<img|\$\(", outside)


@pytest.mark.parametrize("row", ["made-up==1.0.0+pt24cu124\ntorch==2.5.1+cu124", "made-up-cu13==1.0.0"])
def test_no_command_installs_a_name_that_the_text_made_up(row):
    text = f"{row}\n{smi()}"
    assert roots(text) and not commands(text)


def test_the_tables_name_real_rules():
    names = {rule.id for rule in load_rules()} | set(get_args(Family))
    summaries = load_messages().summaries
    assert set(get_args(Family)) <= set(summaries) <= names
    for form in load_pasted_tables().forms:
        assert not re.search(r"(?<!\\)\.[*+]", form.pattern), "an unbounded repeat"


def test_explain_leaves_the_helpers_python_out_of_anothers_error(torch_env):
    (torch_env.site / "nvidia/nccl/lib/libnccl.so.2").unlink()

    def is_confirmed(site):
        log = f'File "{site}/torch/__init__.py"\nImportError: libnccl.so.2: cannot open shared object file\n'
        result = doctor(
            "explain", "--build", "--format", "json", stdin=log, VIRTUAL_ENV=str(torch_env.prefix)
        )
        return result.json["causes"][0]["confirmed"]

    assert is_confirmed(torch_env.site)
    assert not is_confirmed("/home/ann/e/lib/python3.10/site-packages")


def test_the_command_line(tmp_path):
    file = tmp_path / "post.txt"
    file.write_text(ON_CPU, encoding="utf-16")
    document = doctor("check", "--from", file, "--format", "json").json
    assert (document["status"], document["findings"][0]["rule"]) == ("error", "cpu-build")
    assert "RTX 4070" in document["read"][0]
    plan = doctor("fix", "--dry-run", "--from", file)
    assert (plan.returncode, "torch==2.5.1+cu124" in plan.stdout) == (0, True)
    printed = doctor("check", "--from", "-", "--format", "markdown", stdin=ON_CPU).stdout
    assert "cu124" in printed and sys.prefix not in printed and str(tmp_path) not in printed


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    ("body", "replies"),
    [(ON_CPU + "$(touch ran)", True), (collect_env(), False), (None, False)],
    ids=["fault", "healthy", "empty"],
)
def test_the_example_workflow_replies_only_to_a_fault(body, replies, tmp_path):
    workflow = yaml.safe_load((Path(__file__).parents[2] / "examples/github-issue-reply.yml").read_text())
    steps = workflow["jobs"]["answer"]["steps"]
    assert not any("${{" in step["run"] for step in steps)
    (tmp_path / "event").write_text(json.dumps({"issue": {"title": "`touch ran`", "body": body}}))
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{Path(shutil.which('jq')).parent}",
        "GITHUB_EVENT_PATH": "event",
    }
    subprocess.run(["/bin/bash", "-ec", steps[1]["run"]], cwd=tmp_path, env=variables, check=True)
    assert ((tmp_path / "reply.md").exists(), (tmp_path / "ran").exists()) == (replies, False)


def test_a_reply_finishes_its_first_cause_before_another_fault():
    text = reply(
        answer("My RTX 3060 has torch 2.5.1+cpu on Windows 11.\nRuntimeError: Numpy is not available")
    )
    assert text.index("Numpy is not available") < text.index("Also: ")


def test_one_command_moves_every_addon_to_its_release():
    text = reply(answer(pip_list("torch 2.4.0", "torchvision 0.20.1", "xformers 0.0.28.post3")))
    assert re.findall("pip install (.*)", text) == [
        '"torchvision==0.19.*" xformers==0.0.27.post2 torch==2.4.0'
    ]


def test_pypi_stays_in_reach_for_an_addon_that_the_makers_index_lacks():
    (command,) = commands(collect_env("2.8.0+cu128", "12.8", rows=["[pip3] vllm==0.10.0"]))
    assert "--extra-index-url https://download.pytorch.org/whl/cu128 vllm==0.11.0" in command


@pytest.mark.parametrize(
    ("version", "rules"), [("2.4.0", ["build-predates-gpu"]), ("2.7.0", []), ("2.4.0a0", [])]
)
def test_a_release_is_too_old_where_none_of_its_builds_serves_the_gpu(version, rules):
    assert roots(f"RTX 5090\ntorch=={version}\n") == rules


def test_a_report_on_one_line_keeps_the_gpus_name_apart():
    (gpu,) = answer(" ".join(collect_env().split())).diagnosis.facts.driver.gpus
    assert gpu.name == "NVIDIA GeForce RTX 4070"


def test_the_verdict_does_not_pass_over_a_torch_without_a_gpu():
    text = collect_env(gpu="No CUDA", driver="No CUDA", available="False")
    assert verdict(answer(text)).endswith("but torch reaches no GPU there.")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("A module that was compiled using NumPy 1.x cannot be run in", '"numpy<2"'),
        ("module compiled against API version 0x10 but this version of numpy is 0xe", "--upgrade numpy"),
    ],
)
def test_a_numpy_mismatch_says_which_way_to_move(line, advice):
    assert answer(line).explanation.faults[0].summary.endswith(advice)
