"""The compile-and-run test: compile with the patient's own compilers, then launch on each GPU.

The compilers are opened by path with ctypes. cuda-bindings would take the newest copy that it can find,
even the doctor's own, and knows no CUDA 11 library. The launch goes through cuda-bindings.
"""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel

THREADS = 32
SOURCE = b'extern "C" __global__ void twice_plus_one(float* x) { x[threadIdx.x] = 2 * x[threadIdx.x] + 1; }'
# The same kernel, for when no compiler is usable. Every driver since CUDA 9 can compile this ISA.
PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry twice_plus_one(.param .u64 x) {
  .reg .b32 %i; .reg .b64 %base, %offset; .reg .f32 %value;
  ld.param.u64 %base, [x];
  cvta.to.global.u64 %base, %base;
  mov.u32 %i, %tid.x;
  mul.wide.u32 %offset, %i, 4;
  add.s64 %base, %base, %offset;
  ld.global.f32 %value, [%base];
  fma.rn.f32 %value, %value, 0f40000000, 0f3F800000;
  st.global.f32 [%base], %value;
  ret;
}
"""
CALLS_LIBDEVICE = """
target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128\
-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
declare float @__nv_sinf(float)
define void @sine(float* %x) {{
  %value = load float, float* %x
  %result = call float @__nv_sinf(float %value)
  store float %result, float* %x
  ret void
}}
!nvvm.annotations = !{{!0}}
!0 = !{{void (float*)* @sine, !"kernel", i32 1}}
!nvvmir.version = !{{!1}}
!1 = !{{i32 {major}, i32 {minor}}}
"""
NVJITLINK_INPUT_PTX = 2


class CudaError(Exception):
    def __init__(self, text: str, code: int | None = None) -> None:
        super().__init__(text)
        self.code = code


def probe(request: dict[str, Any], channel: Channel) -> None:
    cubins: dict[int, bytes] = {}
    ptx = PTX
    paths, architectures = request["paths"], request["architectures"]
    for name, parts in (("NVRTC compiles", ["nvrtc"]), ("NVVM links libdevice", ["nvvm", "libdevice"])):
        if not all(part in paths for part in parts):
            channel.skip(name, "no installed package has it to use")
            continue
        with channel.side_branch(), channel.step(name):
            if parts == ["nvrtc"]:
                cubins = {a: compile_source(paths, a) for a in architectures}
            else:
                ptx = link_libdevice(paths["nvvm"], paths["libdevice"], architectures[0])
    if "nvjitlink" in paths:
        with channel.side_branch(), channel.step("nvJitLink links"):
            link(paths["nvjitlink"], ptx, architectures[0])
    else:
        channel.skip("nvJitLink links", "no installed package has it to use")
    if request["why_no_launch"]:
        channel.skip("the kernel runs", request["why_no_launch"])
    for index, architecture in request["gpus"]:
        with channel.side_branch():
            launch(channel, index, cubins.get(architecture, PTX))


def compile_source(paths: dict[str, str], architecture: int) -> bytes:
    if "nvrtc-builtins" in paths:
        ctypes.CDLL(paths["nvrtc-builtins"])
    nvrtc, program = ctypes.CDLL(paths["nvrtc"]), c_void_p()
    check(nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"probe.cu", 0, None, None), "nvrtcCreateProgram")
    major, minor = c_int(), c_int()
    check(nvrtc.nvrtcVersion(byref(major), byref(minor)), "nvrtcVersion")
    # From 12.9 on, NVRTC starts the driver to reach its cache, which would also hide a broken compiler.
    options = [b"-arch=sm_%d" % architecture, *([b"--no-cache"] * ((major.value, minor.value) >= (12, 9)))]
    code = nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options))
    check(code, "nvrtcCompileProgram", result(nvrtc, "nvrtcGetProgramLog", program))
    return result(nvrtc, "nvrtcGetCUBIN", program)


def link_libdevice(library: str, libdevice: str, architecture: int) -> bytes:
    nvvm, program, version = ctypes.CDLL(library), c_void_p(), [c_int() for _ in range(4)]
    check(nvvm.nvvmIRVersion(*map(byref, version)), "nvvmIRVersion")
    check(nvvm.nvvmCreateProgram(byref(program)), "nvvmCreateProgram")
    kernel = CALLS_LIBDEVICE.format(major=version[0].value, minor=version[1].value).encode()
    with open(libdevice, "rb") as file:
        bitcode = file.read()
    for add, module in (("nvvmAddModuleToProgram", kernel), ("nvvmLazyAddModuleToProgram", bitcode)):
        check(getattr(nvvm, add)(program, module, c_size_t(len(module)), b"probe"), add)
    code = nvvm.nvvmCompileProgram(program, 1, (c_char_p * 1)(b"-arch=compute_%d" % architecture))
    check(code, "nvvmCompileProgram", result(nvvm, "nvvmGetProgramLog", program))
    ptx = result(nvvm, "nvvmGetCompiledResult", program)
    if b".extern .func" in ptx:
        raise CudaError(f"{os.path.basename(libdevice)} does not define __nv_sinf")
    return ptx


def link(library: str, ptx: bytes, architecture: int) -> None:
    linker, handle = ctypes.CDLL(library), c_void_p()
    options = (c_char_p * 2)(b"-arch=sm_%d" % architecture, b"-no-cache")
    # Releases with no cache reject the second option.
    code = linker.nvJitLinkCreate(byref(handle), 2, options) and linker.nvJitLinkCreate(
        byref(handle), 1, options
    )
    check(code, "nvJitLinkCreate")
    code = linker.nvJitLinkAddData(handle, NVJITLINK_INPUT_PTX, ptx, c_size_t(len(ptx)), b"probe")
    check(
        code or linker.nvJitLinkComplete(handle), "nvJitLink", result(linker, "nvJitLinkGetErrorLog", handle)
    )


def result(library: ctypes.CDLL, getter: str, handle: c_void_p) -> bytes:
    """The bytes that a library hands out through a pair of calls: XSize, then X."""
    size = c_size_t()
    check(getattr(library, getter + "Size")(handle, byref(size)), getter + "Size")
    buffer = ctypes.create_string_buffer(size.value + 1)
    check(getattr(library, getter)(handle, buffer), getter)
    return buffer.raw


def check(code: int, call: str, log: bytes = b"") -> None:
    if code:
        text = log.rstrip(b"\0").decode(errors="replace")
        raise CudaError(f"{call} returned {code}: {text}".strip(": \n"))


def launch(channel: Channel, index: int, image: bytes) -> None:
    from cuda.bindings import driver

    def call(name: str, *arguments: object) -> Any:
        error, *values = getattr(driver, name)(*arguments)
        if int(error):
            raise CudaError(
                f"{name} returned {getattr(error, 'name', 'an error')} ({int(error)})", int(error)
            )
        return values[0] if values else None

    numbers = (c_float * THREADS)(*range(THREADS))
    with channel.step("the GPU opens", index):
        call("cuInit", 0)
        device = call("cuDeviceGet", index)
        call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", device))
    with channel.step("the module loads", index):
        module = call("cuModuleLoadData", image + b"\0")
        function = call("cuModuleGetFunction", module, b"twice_plus_one")
    with channel.step("the kernel runs", index):
        memory = call("cuMemAlloc", ctypes.sizeof(numbers))
        call("cuMemcpyHtoD", memory, ctypes.addressof(numbers), ctypes.sizeof(numbers))
        call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, 0, ((int(memory),), (c_void_p,)), 0)
        call("cuCtxSynchronize")
        call("cuMemcpyDtoH", ctypes.addressof(numbers), memory, ctypes.sizeof(numbers))
        call("cuMemFree", memory)
        call("cuModuleUnload", module)
        call("cuDevicePrimaryCtxRelease", device)
    with channel.step("the numbers are right", index):
        expected = [2.0 * number + 1 for number in range(THREADS)]
        channel.expect(list(numbers) == expected, f"expected {expected[:3]}…, got {numbers[:3]}…")
