# Lines of a log that `cudadoctor explain` knows beyond the rules' own symptoms. views/explain.py has the ranking.
#
#   patterns  regular expressions, in any letter case
#   beside    a pattern that some line of the log must match too
#   rules     the causes, the likeliest first
#   id, family, why
#             a cause that no rule can check. It comes before the rules
#   summary   with one rule: what is wrong and what to do, where the line tells more than summaries.yaml
#   for       what `check --for` should test next
#   general   many faults end in this line, so any other line outranks it. Else it outranks the symptoms
#   complaint words for any fault at all, so even a general error outranks them
#
# Of two signs that a log shows, the earlier one here leads.

# Limits of the container or the job.
- patterns:
    - Error while (creating|attaching to) shared memory segment
    - failed to (extend|create shared memory file) /dev/shm
    - insufficient shared memory \(shm\)
    - workers are out of shared memory
    - DataLoader worker .{0,30}killed by signal.{0,3}Bus error
    - unable to write to file </torch_
    - unable to (allocate|mmap|open) .{0,40}shared memory ?(\(shm\)|object).{0,60}(No space left|Success)
    - /dev/shm\S*.{0,60}No space left
    - No space left on device.{0,20}/dev/shm
    - NCCL WARN.{0,40}(posix_fallocate failed|failed to (create|extend) shared mem)
  rules: [shared-memory-small]
  source: libnccl.so.2 and libtorch_python.so of torch 2.16; https://github.com/pytorch/pytorch/issues/5040
- patterns:
    - (cuInit|cudaGetDeviceCount).{0,200}(out.of.memory|MemoryAllocation)
    - (cu|nv|nccl|torch|c10)\S*\.so\S* failed to map segment from shared object
    - virtual memory exhausted
  rules: [address-space-capped]
  source: https://github.com/pytorch/pytorch/issues/16558, https://github.com/glotzerlab/hoomd-blue/issues/356
- patterns: ['ibv_(reg_mr|create_[cq][qp])\w* failed.{0,30}Cannot allocate memory']
  id: locked-memory-capped
  family: host-limit
  why: >-
    InfiniBand pins memory, and `ulimit -l` caps how much. Lift the cap in the job, or give Docker
    --ulimit memlock=-1.
  source: libnccl.so.2 of torch 2.16
- patterns:
    - Killed signal terminated program cc1
    - (cicc|ptxas|cudafe\+\+)\W{1,4}died due to signal 9
    - 'cc1plus: out of memory'
    - 'FAILED: \[code=137\]'
  id: compiler-killed
  family: host-limit
  why: The compilers ran out of memory. Run fewer at once, with MAX_JOBS or CMAKE_BUILD_PARALLEL_LEVEL.
  for: extensions
  source: gcc's and nvcc's messages

# The driver.
- patterns: ['kernel version [\d.]+ does not match DSO version', Driver/library version mismatch, 'NVRM: API mismatch']
  rules: [driver-module-mismatch, driver-shadowed]
  source: TensorFlow's cuda_diagnostics.cc; nvml.h
- patterns: ['libcuda\.so\.1\W{1,3}cannot open', Found no NVIDIA driver]
  rules: [driver-missing, container-without-gpu, driver-off-path, container-without-compute, cuda-build-on-amd]
  source: https://github.com/haotianteng/Chiron/issues/99
- patterns: ['CUDA_VISIBLE_DEVICES\W{1,3}(is set to (an empty string|-1)|="(-1)?")', '^CUDA_VISIBLE_DEVICES=(-1)?$']
  rules: [devices-masked]
  source: TensorFlow's cuda_diagnostics.cc
- patterns: [is not visible \(CUDA_VISIBLE_DEVICES]
  rules: [devices-masked, devices-cut-off]
  source: torch/cuda/__init__.py
- patterns: ['(cudaGetDeviceCount|cuInit).{0,200}named symbol not found']
  id: container-toolkit-too-old
  family: driver-not-ready
  why: The container lacks a library of Windows' drivers from 555 on. Update Docker Desktop, or the NVIDIA Container Toolkit.
  source: https://github.com/NVIDIA/nvidia-container-toolkit/issues/520
- patterns: ['device >= 0 && device < num_gpus', 'AssertionError: Invalid device id']
  rules: [devices-cut-off]
  source: https://github.com/ultralytics/ultralytics/issues/12712
- patterns: ['nvidia-smi.{1,12}is not recognized']
  rules: [driver-missing-on-windows]
  source: cmd's and PowerShell's messages
- patterns: ['unknown or invalid runtime name.{0,3}nvidia', 'nvidia-container-runtime\S* executable file not found']
  rules: [container-without-gpu]
  source: Docker's messages

# Windows' DLLs. The system's own words are translated, so only its numbers and Python's words count.
- patterns: ['fbgemm\.dll']
  beside: WinError 126|one of its dependencies
  id: windows-lacks-openmp
  family: library-missing
  why: torch 2.4.0 for Windows needs libomp140.x86_64.dll, which it does not bring. Install torch 2.4.1 or newer.
  source: https://github.com/pytorch/pytorch/issues/131662, https://github.com/kohya-ss/sd-scripts/issues/1597
- patterns:
    - WinError 1114.{0,400}torch
    - DLL load failed while importing (libtriton|cuda_utils|onnxruntime_pybind11_state|onnx_cpp2py_export|_pywrap_tensorflow_internal|_?jax\w*|xla_extension)
  rules: [cpp-runtime-too-old, cpp-runtime-missing, cpp-runtime-of-another-package]
  source: https://github.com/nagadomi/nunif/issues/701, https://github.com/JiaxinWang123/StoManager1/issues/50
- patterns: [0xC0000005, access violation]
  beside: msvcp140|in _load_dll_libraries|_pybind_state\.py
  rules: [cpp-runtime-too-old, cpp-runtime-of-another-package]
  source: rules/checks/cpp-runtime-too-old.yaml
- patterns:
    - WinError 126.{0,400}\b(c10|asmjit|torch_cpu)\.dll
    - Could not find the DLL\(s\) .msvcp140
  rules: [cpp-runtime-missing, damaged-package]
  source: torch/__init__.py; TensorFlow's self_check.py
- patterns: ['Failed to compile\. cc_cmd', "include file .Python\\.h. not found", 'Failed to find Python libs', '\btcc\.exe.{0,2000}returned non-zero']
  beside: python_embedd?ed
  id: windows-embedded-python-lacks-headers
  family: compiler-missing
  why: An embedded Python lacks the folders include and libs, which Triton compiles with. Copy them from a full Python of that version.
  for: torch.compile
  source: rules/sources/triton.yaml
- patterns: [WinError 1455, paging file is too small]
  id: windows-paging-file-small
  family: host-limit
  why: Each process that imports torch reserves gigabytes of the paging file. Enlarge it, or use fewer workers.
  source: Windows' ERROR_COMMITMENT_LIMIT, in torch/__init__.py's message
- patterns:
    - DLL load failed while importing (flash_attn\w*|_C\w*|_ext|_fused|_qattn\w*|\w+_(cuda|ext|kernels?))\b
    - WinError 127(?!.{0,400}torch.lib.)
    - Could not find module .{0,300}(torch(vision|audio|_\w+)|xformers).{0,40}\.pyd
    - entry point .{0,300}@(c10|at|torch)@@
  beside: torch|cuda|attn|attention|xformers|mmcv
  rules: [addon-abi-mismatch, addon-other-cuda, cpu-build]
  source: Python's and ctypes' messages on Windows
- patterns: ['WinError 127.{0,400}torch.lib.', 'Could not locate cudnn\w+\.dll.{0,80}Error code 127']
  rules: [library-shadowed, overwritten-package, damaged-package]
  source: torch/__init__.py
- patterns: ['WinError (126|182|193).{0,400}torch.lib.']
  rules: [damaged-package, library-missing, library-shadowed]
  source: torch/__init__.py
- patterns: ['ImportError: DLL load failed(:| while importing _C:)']
  beside: from torch\._C import
  rules: [cpp-runtime-missing, library-shadowed, damaged-package]
  general: true
  source: https://github.com/pytorch/pytorch/issues/4518
- patterns: ['LoadLibrary failed with error 126.{0,400}onnxruntime_providers_cuda', 'Could not (find module|load shared library) .{0,300}(llama|ggml\S{0,8})\.dll', 'zlibwapi\.dll']
  rules: [library-missing, library-unreachable]
  source: onnxruntime's provider_bridge_ort.cc; llama-cpp-python's _ctypes_extensions.py

# Builds.
- patterns: [No module named 'torch']
  beside: pip-build-env-|uv.builds-v\d|get_requires_for_build_wheel
  id: build-isolated
  family: package-mismatch
  why: The installer builds in an environment of its own, which has no torch. Install torch first, then add --no-build-isolation.
  for: extensions
  source: https://github.com/Dao-AILab/flash-attention/issues/1421
- patterns:
    - arch_list\[-1\] \+= .\+PTX
    - CUDA_ARCHITECTURES is set to .native., but no (NVIDIA )?GPU
    - compute_No CUDA Devices found
  id: build-without-architectures
  family: compiler-missing
  why: The build asks the GPU what to compile for, and sees none. Set TORCH_CUDA_ARCH_LIST, or CUDAARCHS for CMake.
  for: extensions
  source: https://github.com/pytorch/extension-cpp/issues/71, https://github.com/ggml-org/llama.cpp/pull/18413
- patterns: [Unknown CUDA arch \(.*\) or GPU not supported]
  id: build-unknown-architecture
  family: gpu-unsupported
  why: This torch does not know the GPU, or an entry of TORCH_CUDA_ARCH_LIST. Correct the list, or use a newer torch.
  for: extensions
  source: torch/utils/cpp_extension.py
- patterns: [CUDA compiler and CUDA toolkit headers are incompatible]
  rules: [nvcc-other-headers, headers-other-minor, headers-other-major]
  for: extensions
  source: CCCL's cuda/std/__cccl/cuda_toolkit.h
- patterns:
    - mismatches the version that was used to compile
    - does not match the version torch was compiled with
    - version of Cuda that does not match the version used to compile
  rules: [nvcc-other-major]
  for: extensions
  source: torch/utils/cpp_extension.py; https://github.com/deepspeedai/DeepSpeed/issues/3223
- patterns:
    - unsupported (GNU|clang|Microsoft Visual Studio) version
    - greater than the maximum required version by CUDA
    - std_function\.h.{0,30}parameter packs not expanded
    - identifier ._Float(32|64|128)x?. is undefined
  rules: [gcc-too-new]
  for: extensions
  source: CUDA's crt/host_config.h; https://github.com/NVIDIA/nccl/issues/650
- patterns: ['exception specification is incompatible with .{0,30}function .(cospi|sinpi|rsqrt)']
  id: glibc-newer-than-toolkit
  family: compiler-mismatch
  why: This glibc declares functions that the toolkit's headers declare in another way. Use a newer toolkit, or an older base image.
  for: extensions
  source: CUDA's crt/math_functions.h against glibc 2.42
- patterns:
    - less than the minimum required version by CUDA
    - C\+\+\d\d or later compatible compiler is required
    - too old version of GCC
    - unrecognized command.line option .-std=c\+\+\d\d
  id: host-compiler-too-old
  family: compiler-mismatch
  why: The C++ compiler, or the -std that the package gives it, is older than torch or CUDA needs. Point CC and CXX at a newer one.
  for: extensions
  source: torch/utils/cpp_extension.py, ATen/ATen.h
- patterns:
    - nvcc fatal\W+Unsupported gpu architecture
    - nvcc fatal\W+Value .\w+. is not defined for option .gpu-(architecture|code)
    - SM \d+\.x requires CUDA >=
  rules: [nvcc-lacks-gpu, compiler-predates-gpu, compiler-dropped-gpu]
  for: extensions
  source: https://github.com/NVlabs/nvdiffrast/issues/51, https://github.com/horsicq/Formats/issues/9
- patterns:
    - is only supported on CUDA \d[\d.]* and above
    - nvcc fatal\W+(Unknown option|Value .c\+\+\d\d. is not defined)
    - requires the language dialect .CUDA\d\d
  id: nvcc-too-old
  family: compiler-mismatch
  why: The nvcc that the build found is older than the package needs. Point CUDA_HOME at a newer toolkit.
  rules: [nvcc-other-major]
  for: extensions
  source: flash-attention's setup.py; nvcc's and CMake's messages
- patterns:
    - CUDA_HOME (environment variable is not set|does not exist)
    - CUDA was not found on the system
    - nvcc not found at
    - \bnvcc\W{0,3}((command )?not found|is not recognized|was not found|No such file)
    - No such file or directory\W{1,4}\S*nvcc\b
    - Could not find `?nvcc
    - CUDA Toolkit not found
    - Could NOT find CUDA(Toolkit)?\b(?! drivers| gpus|\.)
    - No (CUDA toolset found|CMAKE_CUDA_COMPILER)
    - CMAKE_CUDA_COMPILER(-NOTFOUND| not set)
    - Failed to find nvcc
    - Couldn't find CUDA library root
    - CUDA_TOOLKIT_ROOT_DIR not found
  rules: [nvcc-missing, compiler-missing, variable-leads-nowhere]
  for: extensions
  source: torch/utils/cpp_extension.py; DeepSpeed's op_builder; https://github.com/abetlen/llama-cpp-python/issues/459
- patterns:
    - 'fatal error\W+((cu(?!rl|rses|ps|stom|t[el]|nit)|nv|nccl|npp)\w*\.(h|hpp|cuh)|(crt|cuda|cub|thrust|nv|nvtx3)/[\w/.]+)\W+(No such file|file not found)'
    - Cannot open include file\W+(cu(?!rl|rses|stom)|nv|crt/)
  rules: [build-lacks-header, compiler-missing]
  for: extensions
  source: https://github.com/deepspeedai/DeepSpeed/issues/3411
- patterns: ['(cannot find|unable to find library) -lcuda\b', libcuda\.so cannot found]
  rules: [driver-link-missing, compiler-missing, driver-off-path]
  for: torch.compile
  source: triton/backends/nvidia/driver.py; https://github.com/pytorch/pytorch/issues/103417
- patterns:
    - (cannot find|unable to find library) -l:?(lib)?(cu(?!rl|rses|ps|file|nit)|nv|nccl|npp)
    - cannot open (input )?file .(cu(dart|blas|rand|sparse|solver|dnn)|nvrtc)\w*\.lib
    - Unable to find cudart library
  rules: [build-lacks-library, compiler-missing]
  for: extensions
  source: https://github.com/deepspeedai/DeepSpeed/issues/3929, https://github.com/abetlen/llama-cpp-python/issues/880
- patterns: [Failed to find C(\+\+)? compiler, No working C\+\+ compiler found, 'Compiler: \S+ is not found']
  rules: [compiler-missing, build-lacks-tool]
  for: torch.compile
  source: triton/runtime/build.py, torch/_inductor/exc.py
- patterns:
    - (Ninja|MSVC) is required to (load|build)
    - cannot execute .cc1plus
    - error trying to exec .cc1plus
    - Cannot find compiler .cl\.exe
    - Error checking compiler version for cl\W{1,3}WinError 2
    - '\[.where., .cl.\]. returned non-zero'
    - Failed to preprocess host compiler properties
    - Microsoft Visual C\+\+ [\d.]+ or greater is required
    - No such file or directory\W{1,4}(ninja|g\+\+|c\+\+|gcc)'
    - command .[\w/-]*(gcc|g\+\+|c\+\+). failed\W+No such file
    - '\[.which., .[cg]\+\+.\]. returned non-zero'
    - No CMAKE_C(XX)?_COMPILER could be found
  rules: [build-lacks-tool, compiler-missing]
  for: extensions
  source: torch/utils/cpp_extension.py; gcc's, nvcc's and CMake's messages
- patterns: ['Python\.h\W+(No such file|file not found)']
  rules: [compiler-missing, build-lacks-header]
  source: https://github.com/deepspeedai/DeepSpeed/issues/3223
- patterns: [Cannot find a working triton installation, "cannot import name '\\w+' from 'triton", No module named 'triton\.]
  rules: [dependency-mismatch, dependency-missing, import-mismatch]
  for: torch.compile
  source: torch/_inductor/exc.py; https://github.com/pytorch/pytorch/issues/123042
- patterns: ['Call to cuLink\w+ results in.{0,40}(UNKNOWN|UNSUPPORTED_PTX)', 'ptxas application ptx input.{0,60}Unsupported \.version']
  rules: [compiler-newer-than-driver, linker-older-than-compiler]  # this ptxas is the driver's own
  source: https://github.com/numba/numba/issues/8961
- patterns: ['fatal error\W+THC/THC\w*\.c?u?h', '\bAT_CHECK\b.{1,20}(undefined|not declared)']
  id: source-predates-torch
  family: package-mismatch
  why: The extension's source uses a part of torch that has been removed. Use a newer release of it, or the torch that it was written for.
  for: extensions
  source: https://github.com/facebookresearch/maskrcnn-benchmark/issues/1274
- patterns: ['ptxas.{0,80}Unsupported \.version', 'ptxas.{0,40}PTX \.version [\d.]+ does not support \.target']
  id: ptxas-older-than-ptx
  family: compiler-mismatch
  why: The ptxas that was picked is older than the compiler that wrote the PTX. Put the matching one first on PATH, or drop the old toolkit's entry.
  rules: [ptxas-predates-gpu, linker-older-than-compiler, compiler-newer-than-driver]
  source: https://github.com/jax-ml/jax/issues/25344

# A feature that the GPU lacks, whatever is installed.
- patterns:
    - only supports? (Ampere|Turing|Hopper|Ada|Blackwell)\b.{0,30}GPUs
    - only supported on (GPUs|CUDA devices) with compute capability
    - requires \.target sm_\d+\w? or higher
    - too old to be supported by the triton
    - GPUs with compute capability below [\d.]+ are not supported
    - requires (GPUs with sm_?\d+|device with capability >)
    - not supported for the current GPU\. Minimum capability
    - (fp8|bf16|bfloat16)\w* .{0,30}not supported (in|on) (this architecture|CUDA arch)
    - CUDA Device does not support bfloat16
    - setup doesn't support bf16
    - Expected is_sm\d\w .{0,40}to be true
    - (Error|Exception)\b.{0,80} requires (an? )?[AH]100\b.{0,20}GPU
    - Requested \w*float16 compute type, but the target device
  id: gpu-lacks-feature
  family: gpu-unsupported
  why: >-
    The package, or the data type that the program asks of it, needs a newer GPU. Choose float16 or another
    attention back end, or an older release. On a very new GPU, an old toolkit can give the same words.
  rules: [gpu-unsupported]
  source: https://github.com/vllm-project/vllm/issues/1284, https://github.com/hitz-zentroa/GoLLIE/issues/5

- patterns: ['(CUDA kernel failed|\berror in \w+) ?: no kernel image']  # an extension's own words, not torch's
  id: extension-lacks-gpu
  family: gpu-unsupported
  why: >-
    An extension was compiled without code for this GPU. Compile it again with the GPU's capability in
    TORCH_CUDA_ARCH_LIST, which its setup.py may overwrite.
  rules: [gpu-unsupported]
  source: https://github.com/VAST-AI-Research/TriplaneGaussian/issues/3

# Packages and their libraries.
- patterns: ['undefined symbol: iJIT_']
  id: mkl-too-new
  family: library-mismatch
  why: This build of torch needs a symbol that MKL dropped in 2024.1. Install "mkl<2024.1", or a newer torch.
  source: https://github.com/pytorch/pytorch/issues/123097
- patterns: ['torch/(lib/lib(torch|c10|caffe2|shm)\w*|_C\.[\w-]+)\.so\W{1,3}undefined symbol: _Z\w*(3c10|2at\d|5torch|6caffe2)']
  id: torch-libraries-mixed
  family: library-shadowed
  why: >-
    torch loads a library of another torch. Take other copies of libtorch and libc10 off LD_LIBRARY_PATH and out of
    /usr/local/lib, or else reinstall torch.
  rules: [overwritten-package]
  source: https://github.com/pytorch/pytorch/issues/15800
- patterns: ['ImportError: .{0,400}(type not registered yet|generic_type: .{0,100}(already registered|unknown base type))']
  beside: spconv|cumm|torch|paddle|tensorrt
  id: bindings-disagree
  family: package-mismatch
  why: Two compiled packages that share types, such as spconv and cumm, are of different builds. Uninstall every variant of both, and install them together.
  source: https://github.com/traveller59/spconv/issues/337
- patterns: ['Triton only supports? CUDA 10\.0 or higher, but got']
  id: triton-predates-toolkit
  family: compiler-mismatch
  why: Triton is older than the CUDA toolkit that it found. Upgrade Triton, with the torch that it belongs to.
  source: https://github.com/kijai/ComfyUI-WanVideoWrapper/issues/540
- patterns: [cudaGetErrorString symbol not found]  # XLA's stand-in for a runtime that it could not load
  rules: [library-unreachable, library-missing]
  source: https://github.com/jax-ml/jax/issues/11828
- patterns: ['lib(cudnn|cublas)\w*\.so[.\d]*: undefined symbol', 'version .?libcudnn\w*\.so\S* not (defined|found)']
  rules: [library-split, library-shadowed, library-lacks-symbol]
  source: https://github.com/replicate/cog/issues/1430
- patterns: [Mismatched PJRT plugin, Unexpected PJRT_\w+ size]
  rules: [dependency-mismatch, addon-version-mismatch]
  source: https://github.com/jax-ml/jax/issues/22416
- patterns:
    - cannot import name '\w+' from '(torch|torchvision|torchaudio|jax|cupy|xformers|flash_attn)[.']
    - No module named '(torch|torchvision|torchaudio|jax)\.(?!_C')
    - require users to upgrade torch to at least
    - module '(torch|torchaudio|jax|triton|bitsandbytes)(\.[\w.]+)?' has no attribute '(?!_cuda_)
  rules: [import-mismatch, dependency-mismatch, addon-version-mismatch]
  general: true
  source: Python's messages
- patterns: [Torch not compiled with CUDA enabled, Found no NVIDIA driver]
  beside: (\b(have|has|with|but) no|without|(don'?t|do not) have) (an? |any )?(nvidia |dedicated )?(GPU|graphics card)\b(?! (is |was )?(found|detected|support|usage))
  id: program-asks-for-absent-gpu
  family: wrong-build
  why: The program asks for CUDA on a machine with no NVIDIA GPU. Have it use the device "cpu".
  rules: [cpu-build, driver-missing]
  source: https://github.com/SparkAudio/Spark-TTS/issues/87
- patterns: ['and \w+ has CUDA version\W(0\.0|-1)']
  rules: [addon-cpu-build]
  source: https://github.com/rusty1s/pytorch_sparse/issues/41
- patterns: ['libtorch_(cuda_(cu|cpp)|cpu)\.so\W+cannot open']  # only some releases are split in this way
  rules: [addon-abi-mismatch, addon-other-cuda, cpu-build]
  source: https://github.com/TEAMuP-dev/audacitorch/issues/9
- patterns: ['Unable to load any of .libcudnn']
  beside: \btorch\W{1,3}2\.([4-9]|[1-9]\d)  # which brings cuDNN 9
  rules: [library-unreachable, library-missing]
  source: https://github.com/OpenNMT/CTranslate2/issues/1826
- patterns: [access violation reading]
  beside: numba[./\\]cuda|numba import cuda
  id: numba-predates-driver
  family: package-mismatch
  why: Numba's own CUDA target crashes with Windows' drivers from 580 on. Install numba-cuda, which takes its place, or an older driver.
  source: https://github.com/numba/numba/issues/10249
- patterns:
    - Device API (gpu|cuda) is not enabled
    - (GPU|CUDA) Tree Learner was not enabled
    - module 'faiss' has no attribute '(StandardGpuResources|index_cpu_to_|Gpu)
    - module 'torch\._C' has no attribute '_cuda_
    - installed CPU version PaddlePaddle
    - Could not find registered platform with name.{1,4}cuda
    - 'Available platform names are: (Host Interpreter|Interpreter Host|Interpreter\W*$)'
    - Backend .gpu. failed to initialize.{1,3}NOT_FOUND
    - (was |is )?(compiled|built) without CUDA
    - wasn't buil[dt] with CUDA support
    - implementation for device cuda\S* not found
    - Distributed package doesn't have NCCL built in
    - No CUDA support in function|The library is compiled without CUDA
  rules: [cpu-build, addon-cpu-build, overwritten-package]
  source: https://github.com/lightgbm-org/LightGBM/issues/3696, https://github.com/facebookresearch/faiss/issues/2892
- patterns:
    - third-party dynamic library \((lib)?(cu(?!da\.so)|nccl|nv)
    - Couldn't open CUDA library (?!libcuda\.|nvcuda)
    - lib(torch|c10)_cuda\w*\.so\W+cannot open
  rules: [library-missing, library-unreachable, addon-other-cuda, cpu-build]
  general: true
  source: https://github.com/PaddlePaddle/Paddle/issues/33523, https://github.com/vllm-project/vllm/issues/23910

- patterns: [xFormers (can't load C\+\+/CUDA|was built for), xFormers wasn't buil. with CUDA]
  rules: [addon-abi-mismatch, addon-version-mismatch, cpu-build]
  source: xformers/_cpp_lib.py
- patterns: ['No such operator torch(vision|audio)::', '\b(_C|_ext|\w+_cuda)\.[\w.-]{0,40}so\W{1,3}undefined symbol(?!: (?!_Z\w*(3c10|2at\d|5torch)))']
  rules: [addon-abi-mismatch, addon-version-mismatch]
  source: https://github.com/ultralytics/yolov5/issues/1272, https://github.com/Tencent-Hunyuan/HunyuanImage-3.0/issues/56
- patterns: ['MMCV CUDA Compiler\W{1,3}not available', "NameError: name '_C' is not defined"]
  rules: [uncompiled-package, addon-cpu-build]
  source: https://github.com/open-mmlab/mmcv/issues/2117
- patterns:  # what is left of an import error that the package swallowed
    - name '(\w+_(ext|cuda)|(selective_scan|flash_attn|causal_conv1d)\w*)' is not defined
    - NoneType. object has no attribute .\w+_(fwd|bwd)\b
    - (AWQ|GPTQ|exllama\w*)[ _]kernels (could not be loaded|(are )?not (found|installed))
    - (unable to|cannot|can't|could not|failed to) import .{0,20}flash.att
  rules: [addon-abi-mismatch, uncompiled-package, dependency-missing]
  general: true
  source: https://github.com/Zuellni/ComfyUI-ExLlama-Nodes/issues/26, https://github.com/Dao-AILab/flash-attention/issues/1796
- patterns: &only_cpu_provider
    - CUDAExecutionProvider.{0,3}(is )?not (in )?ava\w+
    - providers.{0,20}\[(.AzureExecutionProvider., )?.CPUExecutionProvider.\].{0,8}(available|$)
  beside: onnxruntime[-_]gpu
  rules: [overwritten-package, cpu-build]
  source: https://github.com/microsoft/onnxruntime/issues/6183, https://github.com/microsoft/onnxruntime/issues/23736
- patterns: *only_cpu_provider
  beside: CUDAExecutionProvider
  rules: [cpu-build, overwritten-package]
  source: https://github.com/Naozumi520/g2pW-Cantonese/issues/1
- patterns: ['Required library version not found: libbitsandbytes', 'Could not find module .{0,300}libbitsandbytes_cuda']
  rules: [variant-missing, library-missing]
  source: https://github.com/bitsandbytes-foundation/bitsandbytes/issues/575
- patterns: [cannot enable executable stack as shared object requires]
  beside: ctranslate2|onnxruntime|libtorch
  id: executable-stack-refused
  family: system-too-old
  why: This old wheel asks for an executable stack, which glibc 2.41 and later refuse. Upgrade the package.
  source: glibc's message
- patterns:
    - compiled using NumPy 1\.x
    - _ARRAY_API not found
    - dtype size changed.{0,60}Expected 96 from C header, got 88
    - module compiled against ABI version 0x1
  rules: [dependency-mismatch]
  summary: >-
    A package that was compiled for NumPy 1 gets NumPy 2. Upgrade the package that the traceback names, or go back
    with: pip install "numpy<2"
  source: NumPy's messages
- patterns: [module compiled against (API version|ABI version 0x2)]
  rules: [dependency-mismatch]
  summary: "A package was compiled for a newer NumPy than the installed one. Run: pip install --upgrade numpy"
  source: NumPy's messages
- patterns: ["module 'numpy' has no attribute"]
  rules: [dependency-mismatch]
  summary: >-
    A package uses a name that this release of NumPy lacks, most often a removed one. Upgrade the package that the
    traceback names, or install an older NumPy.
  source: NumPy's messages
- patterns: [Numpy is not available]
  rules: [dependency-mismatch]
  summary: >-
    NumPy is missing, or too new for this torch. Upgrade torch, or run: pip install "numpy<2"
  source: torch/csrc/utils/tensor_numpy.cpp
- patterns: ["partially initialized module 'torchvision' has no attribute 'extension'"]
  rules: [addon-version-mismatch, addon-other-cuda, addon-cpu-build]
  source: torchvision/_meta_registrations.py, whose first import has failed
- patterns: ["No module named 'torchvision\\.transforms\\.functional_tensor'"]
  id: torchvision-too-new
  family: package-mismatch
  why: torchvision 0.17 removed that module, which basicsr and others import. Upgrade that package, or use torchvision 0.16.
  source: torchvision/transforms/functional_tensor.py of 0.16
- patterns: ["No module named 'triton'", 'No matching distribution found for triton\b']
  id: triton-missing
  family: package-mismatch
  why: Triton is not installed. On Windows its package is triton-windows. Where the line is only a warning, the program works without it.
  general: true
  source: rules/sources/triton.yaml
- patterns: ['(No matching distribution found for|Could not find a version that satisfies the requirement) (torch|torchvision|torchaudio|tensorflow|jaxlib|onnxruntime-gpu)\b(?!-)']
  id: no-wheel-for-this-python
  family: package-mismatch
  why: >-
    That index has no wheel of that release for this Python or platform. Most often the Python is too new or has 32
    bits, or the version has a label such as +cu121, which only download.pytorch.org has.
  source: pip's messages
- patterns: ['No matching distribution found for tensorflow-gpu\W{1,3}2\.(1[1-9]|2\d)', The .tensorflow-gpu. package has been removed]
  id: tensorflow-gpu-ended
  family: wrong-build
  why: After 2.10, TensorFlow has no GPU build for Windows. Use 2.10, or WSL 2; on Linux, install "tensorflow[and-cuda]".
  source: https://github.com/nicknochnack/TFODCourse/issues/118, https://github.com/tensorflow/tensorflow/issues/60156
- patterns: ['^CUDA on macOS$']
  id: no-cuda-on-macos
  family: wrong-build
  why: A Mac has no CUDA. Have the program use the device "mps" or "cpu".
  source: NVIDIA's last toolkit for macOS was 10.2

# What launchers, builds and frameworks say last, whatever went wrong.
- patterns: ['Warning: CUDA initialization: ']  # only a CUDA build says this
  rules: [driver-refuses, driver-too-old, driver-uvm-wedged]
  general: true
  complaint: true
  source: c10/cuda/CUDAFunctions.cpp
- patterns:
    - list_physical_devices\(.GPU.\).{0,30}(\[\]|empty)|Num GPUs( Available)?\W{1,4}0
    - \[PhysicalDevice\(name=./physical_device:CPU:0., device_type=.CPU.\)\]
    - (tensorflow|\btf)\b.{0,30}(\bnot|n't|cannot|unable to|fails? to) (use|using|see|detect\w*|find\w*|recogni[sz]\w+) (the |my |any |a )?(nvidia )?GPU
  rules: [library-missing, cpu-build, driver-too-old, driver-missing, devices-masked]
  general: true
  complaint: true
  source: https://github.com/tensorflow/tensorflow/issues/38090, https://github.com/tensorflow/tensorflow/issues/85006
- patterns: &gpu_unused
    - cuda\.is_available(\(\))?\W{0,4}((is|always|still|keeps|returns?|returned|returning|gives|says|shows|prints|outputs|me|as)\W{1,4}){0,4}False
    - Torch is not able to use GPU
    - Invalid CUDA .{0,30}requested
    - (?<!I do )(?<!I do)(\bnot|n'?t|cannot|unable to|fails? to) (use|using|utili[sz]\w+|see|seeing|detect\w*|find\w*|recogni[sz]\w+) (the |my |any |a )?(nvidia )?(GPU|graphics card|video card)
    - \b(GPU|[RG]TX( ?\d{4})?) (is |was |could |can)?(not|isn't|wasn't) (be |being )?(detected|recogni[sz]ed|found|available|used|utili[sz]ed)
    - \bno ((supported|compatible|nvidia) ){0,2}(GPUs?|CUDA devices?|accelerator) (is |was )?(being )?(detected|found|used|available)
    - (无法|不能|没有|未)(使用|调用|识别|检测到) ?(GPU|显卡)
    - (runs?|running|falls? back|falling back) (only )?(on|to) (the |my )?CPU.{0,30}\b(instead of|not|rather than) (on )?(the |my )?GPU
    - only (the )?CPU is (being )?used|(uses|using) only (the |my )?CPU
    - torch.{0,20}(\bnot|n't) (have|detect\w*|find\w*|see|recogni[sz]\w+) CUDA|TORCH CUDA version not installed
    - No GPU/TPU found
    - only supported with GPUs, no GPUs found|Cannot access accelerator device when none
    - Unsloth.{0,30}(cannot find any torch accelerator|No NVIDIA GPU found)
  beside: \bJet(son|Pack)\b
  rules: [jetson-server-build]
  general: true
  complaint: true
  source: https://github.com/dusty-nv/jetson-containers/issues/391
- patterns: *gpu_unused
  beside: onnxruntime[-_]gpu
  rules: [library-missing, overwritten-package]
  general: true
  complaint: true
  source: https://github.com/deepinsight/insightface/issues/1824
- patterns: *gpu_unused
  rules: [cpu-build, driver-too-old, driver-missing, container-without-gpu, devices-masked, driver-uvm-wedged]
  general: true
  complaint: true
  source: https://github.com/pytorch/pytorch/issues/49325, https://github.com/ogkalu2/comic-translate/issues/17
- patterns: ['\b(tensorflow(-gpu)?|tf)( version)?[ :=]{0,3}(1\.\d|2\.[0-3]\b)']
  beside: \b(RTX ?[345]0[5-9]0|[345]0[6-9]0 ?Ti|A100|A6000|H100)\b
  id: tensorflow-predates-gpu
  family: gpu-unsupported
  why: Before 2.4, TensorFlow is built for CUDA 10 or older, which hangs or computes wrongly on this GPU. Use a newer one, or nvidia-tensorflow.
  general: true
  complaint: true
  source: https://github.com/alexanderkroner/saliency/issues/25, https://github.com/tensorflow/tensorflow/issues/38578
- patterns:
    - torch[ =-]{1,2}\d[\d.]+\+cpu CPU\b
    - you have \d[\d.]+\+cpu\)
    - \bAVX = \d.{0,300}\bBLAS = 0
    - not compiled with GPU offload support|compiled without (support for )?GPU offload
  rules: [cpu-build]
  general: true
  source: Ultralytics' select_device; xformers/_cpp_lib.py; llama.cpp's llama_print_system_info
- patterns: [Failed to infer device type, 'CUDA (is not available|unavailable)', No visible GPU (devices|is found)]
  rules: [driver-missing, cpu-build, devices-masked, container-without-gpu, driver-too-old]
  general: true
  source: https://github.com/vllm-project/vllm/issues/8243; torch/serialization.py
- patterns:
    - unable to find an engine to execute this computation
    - Unable to find a valid cuDNN algorithm
    - Failed to get convolution algorithm
    - Could not create cudnn handle
  rules: [library-split, library-displaced, library-too-old, gpu-full]
  general: true
  source: https://github.com/replicate/cog/issues/1430, https://github.com/ultralytics/yolov5/issues/3822
- patterns: [CUFFT_INTERNAL_ERROR, 'CUSOLVER_STATUS_INTERNAL_ERROR.{0,40}Create']
  rules: [build-predates-gpu, library-displaced, gpu-full]
  general: true
  source: https://github.com/pytorch/pytorch/issues/88038, https://github.com/graphdeco-inria/gaussian-splatting/issues/486
- patterns: ['CU(DNN|BLAS|RAND|SOLVER|SPARSE)_STATUS_(EXECUTION_FAILED|MAPPING_ERROR|LAUNCH_FAILURE)', the GPU program failed to execute]
  rules: [library-displaced, build-predates-gpu, gpu-full]
  general: true
  source: https://github.com/d62lu/3DCTN/issues/2, https://github.com/yenchenlin/nerf-pytorch/issues/89
- patterns: ['GPU version Paddle.{0,20}but your CUDA device is not set properly']
  rules: [driver-too-old, driver-missing, devices-masked, container-without-gpu]
  general: true
  source: https://github.com/PaddlePaddle/Paddle/issues/33147
- patterns: [ncclSystemError, 'NCCL error.{0,200}unhandled system error']
  id: nccl-system-error
  family: host-limit
  why: NCCL could not get shared memory or reach its peers. Run again with NCCL_DEBUG=WARN, and explain that log.
  rules: [shared-memory-small]
  general: true
  source: libnccl.so.2 of torch 2.16
- patterns: [ncclUnhandledCudaError, 'NCCL error.{0,200}unhandled cuda error']
  id: nccl-cuda-error
  family: unexplained
  why: A CUDA call failed inside NCCL. Run again with NCCL_DEBUG=WARN, and explain that log.
  rules: [driver-too-old]
  general: true
  source: https://github.com/NVIDIA/nccl/issues/1283
- patterns: ['nvidia-container-cli.{0,3}(initialization|mount|detection) error']
  rules: [driver-refuses, driver-module-not-loaded, container-without-gpu]
  general: true
  source: https://github.com/NVIDIA/nvidia-docker/issues/726
- patterns: ['Command .{0,40}(gcc|cc|clang)\b.*-lcuda\b.*returned non-zero', 'cuda_utils\.c\b', \d+ active drivers \(]
  rules: [compiler-missing, driver-link-missing, driver-missing]
  for: torch.compile
  general: true
  source: https://github.com/pytorch/pytorch/issues/92745; triton/runtime/driver.py
- patterns: [BackendCompilerFailed, 'InductorError:', Internal Triton PTX codegen error]
  id: torch-compile-failed
  family: unexplained
  why: torch.compile failed. Its reason stands in the lines around this one.
  for: torch.compile
  general: true
  source: torch/_dynamo/exc.py, torch/_inductor/exc.py
- patterns: [Failed to detect a default CUDA architecture, CUDA compiler identification is unknown, CMAKE_CUDA_ARCHITECTURES must be non-empty]
  rules: [nvcc-missing, compiler-missing, gcc-too-new]
  for: extensions
  general: true
  source: https://github.com/abetlen/llama-cpp-python/issues/205
- patterns:
    - >-
      (Failed (building wheel for|to build( installable wheels for some pyproject\.toml based projects)?)|Could not build wheels for|Building wheel for(?=.{0,80}(error|did not run)))
      \W?(\w*cuda\w*|cupy|flash.attn|xformers|apex|deepspeed|mmcv|detectron2|pytorch3d|torch.(scatter|sparse|cluster)|mamba.ssm|causal.conv1d|llama.cpp.python|vllm|auto.(gptq|awq)|exllama|sageattention|transformer.engine|nvdiffrast|diff.gaussian|simple.knn|gsplat|groundingdino|MinkowskiEngine|natten)
  rules: [nvcc-missing, nvcc-other-major, build-lacks-tool, gcc-too-new]
  for: extensions
  general: true
  source: pip's and uv's messages
- patterns:
    - Error (compiling objects for|building) extension
    - command .\S*nvcc(\.exe)?. failed
    - errors? detected in the compilation of .\S+\.cu
    - Unable to JIT load the \w+ op
    - Ninja build failed
    - Setting up PyTorch plugin .{0,40}Failed
  id: extension-build-failed
  family: unexplained
  why: The build of an extension failed. Its reason is the first line with "error" above this one.
  for: extensions
  general: true
  source: torch/utils/cpp_extension.py; https://github.com/Dao-AILab/flash-attention/issues/298
- patterns: ['Python\.h\W+(No such file|file not found)']
  for: extensions
  general: true
  source: https://github.com/deepspeedai/DeepSpeed/issues/3223
