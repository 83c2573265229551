"""What real GPUs and drivers do that a healthy environment must not be blamed for."""

from types import SimpleNamespace
from unittest import mock

import pynvml
import pytest

from cudadoctor.model.facts.frameworks import TestStep as Step
from cudadoctor.probes import nvml
from cudadoctor.probes.frameworks import cupy, tensorflow, torch
from cudadoctor.probes.runner import Channel

NO_HANDLE = "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling cublasCreate(handle)"


def run_on(library, probe):
    channel = mock.MagicMock(expect=Channel.expect)
    with (
        mock.patch.dict("sys.modules", {probe.__name__.rpartition(".")[2]: library}),
        mock.patch.dict("os.environ"),
    ):
        probe.probe({"gpu": True}, channel)


@pytest.mark.parametrize("probe", [torch, tensorflow])
def test_a_convolution_may_round_but_not_be_wrong(probe):
    def library(total):
        fake = mock.MagicMock()
        fake.ones().__matmul__().sum().item.return_value = 512
        fake.nn.functional.conv2d().sum().item.return_value = fake.reduce_sum.return_value = total
        fake.nn.conv2d().device, fake.function().return_value = "GPU:0", 0
        return fake

    run_on(library(323.99997), probe)
    with pytest.raises(RuntimeError, match="the result is wrong"):
        run_on(library(323), probe)


@pytest.mark.parametrize(
    ("free_mib", "verdict"), [(30, (0, ["gpu-busy"])), (9000, (1, ["live-test-failed"]))]
)
def test_cublas_that_cannot_start_is_excused_only_by_a_full_gpu(
    torch_env, stand_in_driver, no_host_toolkit, free_mib, verdict
):
    source = (torch_env.site / "torch/__init__.py").read_text()
    source += f"def ones(*_, **__): raise RuntimeError({NO_HANDLE!r})\n"
    source += f"class cuda:\n    def mem_get_info(): return {free_mib} << 20, 16 << 30\n"
    torch_env.write("torch/__init__.py", source)
    result = torch_env.check(LD_LIBRARY_PATH=stand_in_driver)
    assert (result.returncode, result.rules) == verdict


@pytest.mark.parametrize(("free_mib", "code"), [(30, 2), (9000, None)])
def test_cupy_tells_a_full_gpu_too(free_mib, code):
    library = mock.Mock(**{"cuda.runtime.memGetInfo.return_value": (free_mib << 20, 16 << 30)})
    with pytest.raises(RuntimeError) as raised, cupy.telling_a_full_gpu(library):
        raise RuntimeError("CUBLAS_STATUS_NOT_INITIALIZED")
    assert getattr(raised.value, "code", None) == code


@pytest.mark.parametrize(("free", "busy"), [(9_371_648, True), (16_601_251_840, False)])
def test_cudnn_that_cannot_start_under_xla_is_excused_only_by_a_full_gpu(free, busy):
    log = f"cuda_dnn.cc:536] Memory usage: {free} bytes free, 16928342016 bytes total."
    step = Step("a product", "fail", "DNN library initialization failed.", output=log, on_gpu=True)
    assert step.busy == busy


def test_a_name_that_is_no_text_costs_only_the_name(monkeypatch):
    library = mock.Mock(NVMLError=pynvml.NVMLError)
    library.nvmlDeviceGetName = lambda _: b"\xf8\x95".decode()
    library.nvmlDeviceGetCudaComputeCapability.return_value = 8, 6
    library.nvmlDeviceGetMemoryInfo.return_value = SimpleNamespace(total=24 << 30, free=1 << 30)
    library.nvmlDeviceGetMigMode.return_value = 0, 0
    monkeypatch.setattr(nvml, "pynvml", library)
    gpu = nvml.describe(0)
    assert (gpu["name"], gpu["capability"], gpu["free_mib"]) == ("GPU", "8.6", 1024)
