# What `cudadoctor explain` knows beyond the rules' own symptoms and signs.yaml.

# Where the symptoms of several families match, the likeliest first.
order: [compiler-missing, library-missing, library-unreachable, package-mismatch, wrong-build, library-shadowed,
        library-mismatch, package-conflict, gpu-unsupported, compiler-mismatch, driver-too-old, gpu-hidden,
        driver-not-ready, driver-wrong-library, system-too-old, package-damaged, host-limit, unexplained, harmless]

# Rules for less common machines. They come after the others that match.
rare: ^(rocm|jetson|wsl|cluster)-|-on-amd$

# A symptom that matches these words is a general one: many faults end in it, so any other line outranks it.
general: >-
  (?x: NO_?DEVICE | no\ CUDA-capable\ device | No\ (CUDA|HIP)\ GPUs\ are\ available | failed\ call\ to\ cuInit | unknown\ error |
  Error\ at\ driver\ init | driver\ initialization\ failed | Could\ not\ find\ cuda\ drivers | Cannot\ dlopen\ some |
  _(NOT_INITIALIZED|INTERNAL_ERROR|EXECUTION_FAILED|INVALID_VALUE|NOT_SUPPORTED)$ | STATUS_$ | DNN\ library\ initialization |
  Failed\ to\ create\ CUDAExecutionProvider | Could\ not\ load\ this\ library | Unable\ to\ load\ cu | NVRTC_ERROR_COMPILATION |
  identifier\ .*\ is\ undefined | Unknown\ backend | CUDA\ Setup\ failed | load\ custom\ C\+\+\ ops )

# Notebooks and rich tracebacks show the code around each frame, with messages that were never raised.
quoted_source: ^[ │]*\d+ [ │]*(raise \w|assert |f?["']|warnings\.warn\()

# For `run --diagnose`, about a program's uncaught exception. These only say that another process failed.
launcher_errors: (ChildFailedError|CalledProcessError|ProcessExitedException|BrokenProcessPool)\b
# It may be the environment's doing where it struck in a package's import, or has these words. A name that is not
# defined, or is None, is what a swallowed import leaves behind.
inside_an_import: -packages[/\\][^"\n]*(?<!__main__)\.py", line \d+, in <module>
may_be_about_gpu: >-
  (?ix: cuda | gpu | nvidia | nccl | cudnn | cublas | cupy | triton | driver | accelerator | \bno\ \w*\ ?devices?\b | backend |
  nvvm | nvrtc | nvcc | ptxas | libdevice | \.so\b | \.dll\b | ^NameError | ^ImportError | NoneType )

# The errors that an environment can cause, with their causes, the likeliest first. The others in
# errors.yaml come from the program. `text` is the library's own wording. Source: driver_types.h, nvml.h.
codes:
  - {api: cuda, code: 3, text: 'CUDA (runtime )?error:? initialization error', rules: [driver-refuses, driver-module-mismatch], general: true}
  - {api: cuda, code: 34, text: CUDA driver is a stub library, rules: [driver-stub]}
  - {api: cuda, code: 35, text: driver version is insufficient, rules: [driver-too-old, driver-missing, cuda-build-on-amd]}
  - {api: cuda, code: 36, text: API call is not supported in the installed CUDA driver, rules: [driver-too-old]}
  - {api: cuda, code: 46, text: busy or unavailable, rules: [gpu-taken, gpu-admits-nobody]}
  - {api: cuda, code: 98, text: invalid device function, rules: [gpu-unsupported]}
  - api: cuda
    code: 100
    text: no CUDA-capable device is detected
    rules: [devices-masked, container-without-gpu, driver-module-not-loaded, gpu-mig-without-instance, wsl-linux-driver]
    general: true
  - {api: cuda, code: 101, text: invalid device ordinal, rules: [devices-cut-off, devices-masked]}
  - {api: cuda, code: 200, text: device kernel image is invalid, rules: [gpu-unsupported, driver-too-old]}
  - {api: cuda, code: 209, text: no kernel image is available, rules: [gpu-unsupported, compiler-predates-gpu]}
  - {api: cuda, code: 214, text: uncorrectable ECC error, rules: [gpu-broken]}
  - {api: cuda, code: 218, text: a PTX JIT compilation failed, rules: [compiler-newer-than-driver, gpu-unsupported]}
  - {api: cuda, code: 220, text: uncorrectable NVLink error, rules: [gpu-broken]}
  - {api: cuda, code: 221, text: PTX JIT compiler library not found, rules: [driver-library-broken]}
  - api: cuda
    code: 222
    text: PTX was compiled with an unsupported toolchain
    rules: [compiler-newer-than-driver, ptx-newer-than-driver, linker-older-than-compiler]
  - {api: cuda, code: 303, text: shared object initialization failed, rules: [driver-missing, driver-library-broken], general: true}
  - {api: cuda, code: 304, text: OS call failed or operation not supported on this OS, rules: [driver-blocked, devices-denied]}
  - {api: cuda, code: 802, text: system not yet initialized, rules: [driver-fabric-not-ready]}
  - api: cuda
    code: 803
    text: unsupported display driver / cuda driver combination
    rules: [driver-compat-rejected, driver-module-mismatch]
  - {api: cuda, code: 804, text: forward compatibility was attempted, rules: [driver-compat-rejected, driver-module-mismatch]}
  - {api: cuda, code: 999, text: 'CUDA (unknown error|error:? unknown error)', rules: [driver-uvm-wedged, driver-uvm-missing], general: true}
  - {api: nvml, code: 4, text: 'NVML\S*:? Insufficient Permissions', rules: [devices-denied]}
  - {api: nvml, code: 9, text: Driver Not Loaded, rules: [driver-module-not-loaded]}
  - {api: nvml, code: 12, text: 'NVML Shared Library Not Found|libnvidia-ml\.so[.1]*: cannot open', rules: [driver-missing, container-without-gpu]}
  - {api: nvml, code: 15, text: GPU is lost, rules: [gpu-lost]}
  - {api: nvml, code: 16, text: GPU requires (reset|restart), rules: [gpu-broken]}
  - {api: nvml, code: 17, text: GPU access blocked by the operating system, rules: [driver-blocked]}
  - {api: nvml, code: 18, text: Driver/library version mismatch, rules: [driver-module-mismatch]}
  - {api: nvml, code: 999, text: 'Failed to initialize NVML: Unknown Error', rules: [devices-denied, driver-refuses]}

# Faults of the program. They get no cause, and outrank the general lines that they lead to.
# Sources: the messages of torch 2.16, Triton and NCCL; driver_types.h for the codes.
program_faults:
  - id: cuda-after-fork
    patterns: [Cannot re-initialize CUDA in forked, CUDA initialized before forking]
    advice: CUDA does not survive a fork. Start workers with the "spawn" method, or use CUDA only after they have started.
  - id: cuda-in-worker
    patterns: ['CUDA (runtime )?error:? initialization error', cudaErrorInitializationError]
    beside: in DataLoader worker process|ForkPoolWorker|ForkProcess
    advice: A forked worker used CUDA after its parent had. Keep the workers' data on the CPU, or start them with the "spawn" method.
  - id: device-side-assert
    patterns: [device-side assert triggered, 'block: \[\d.{0,60}Assertion .* failed']
    codes: [710]
    advice: >-
      A kernel's check failed, most often on an index or a class label that is out of range. Run the same input on
      the CPU, or with CUDA_LAUNCH_BLOCKING=1, to see where.
  - id: out-of-gpu-memory
    patterns:
      - (CUDA|HIP|cudaMalloc\w*)\b.{0,40}out of memory
      - (torch|cuda|memory)\.OutOfMemoryError
      - RESOURCE.?EXHAUSTED.{0,40}(out of memory|OOM|allocate)
      - OOM when allocating tensor
      - (CU(BLAS|DNN|SPARSE|SOLVER)_STATUS|CUFFT)_ALLOC_FAILED
      - No available memory for the cache blocks
    codes: [2]
    advice: The GPU's memory ran out. Use a smaller batch, model or data type, and see with nvidia-smi who else holds memory.
  - id: illegal-address
    patterns: [illegal memory access, 'CUDA.{0,30}(misaligned address|illegal instruction|unspecified launch failure)']
    codes: [700, 714, 715, 716, 717, 718, 719]
    advice: >-
      A kernel touched memory that is not its own, and the error may surface in a later call. Find the kernel with
      CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer.
  - id: tensors-on-two-devices
    patterns:
      - Expected all tensors to be on the same device
      - (tensors?|indices) .{0,40}(to be|be either on cpu or) on the same device
      - Input type \(.*\) and (weight|bias) type \(.*\) should be the same
      - can't convert cuda\S* (device type )?tensor to numpy
      - Pointer argument .{0,20}cannot be accessed from Triton
      - Implicit conversion to a NumPy array is not allowed
    advice: The data of one operation lies on different devices, or has different types. Move it to one, as with .to(device).
  - id: ranks-share-a-gpu
    patterns: [Duplicate GPU detected]
    advice: Two ranks chose one GPU. Start no more ranks than there are GPUs, and set each one's device from LOCAL_RANK.
  - id: kernel-launch-too-large
    patterns: [too many resources requested for launch, invalid configuration argument, 'out of resource: .{0,60}Hardware limit']
    codes: [9, 701]
    advice: The launch asks for more than this GPU allows, or for an empty grid. Check the input's shape, and use smaller blocks.
  - id: collective-timed-out
    patterns: [Watchdog caught collective operation timeout]
    advice: A rank did not reach a collective in time. Look in each rank's output for an earlier error, or a branch that only some take.
    general: true
  - id: out-of-host-memory
    patterns: ["DefaultCPUAllocator: (can't allocate|not enough) memory", 'DataLoader worker .{0,30}killed by signal: Killed']
    advice: The machine's or the job's memory ran out. Use fewer workers or smaller batches, or ask for more memory.

# Alarming lines that mean nothing. No rule is matched against them.
# Sources of their words: libtensorflow_framework.so.2 of 2.17.1, jax 0.12.1 (xla_bridge.py), torch 2.16.0 (cpp_extension.py),
# deepspeed 0.15.1 (op_builder) and glibc's ldconfig; for TF-TRT, NCCL's plug-ins and ptxas, users' logs.
harmless:
  - id: harmless-factory-registered
    pattern: Unable to register \w+ factory|computation placer already registered
    why: TensorFlow and JAX each link a copy of XLA, and the second copy says that the first has registered already.
  - id: harmless-numa-node
    pattern: NUMA node (read from SysFS had negative value|zero)|could not (open file to read|identify) NUMA node|built without NUMA support
    why: The machine or virtual machine reports no NUMA node, and TensorFlow goes on with node zero.
  - id: harmless-wsl-symbolic-link
    pattern: /usr/lib/wsl/\S+ is not a symbolic link
    why: Windows supplies these driver files as copies, and ldconfig remarks on it.
  - id: harmless-older-than-ptxas
    pattern: which is older than the (ptxas|PTX compiler)
    why: XLA then compiles on one thread. It is slower to start, and the results are the same.
  - id: harmless-no-tensorrt
    pattern: TF-TRT Warning|Could not (load dynamic library|dlopen) .libnvinfer
    why: TensorRT is an optional plug-in, and the GPU works without it.
  - id: harmless-cpu-instructions
    pattern: TensorFlow binary is optimized|oneDNN custom operations are on
    why: This is about the CPU's instructions, and says nothing of the GPU.
  - id: harmless-no-tpu
    pattern: Unable to initialize backend .(tpu|rocm)
    why: JAX tries every backend, and says so of those that the machine does not have.
  - id: harmless-nccl-plugin
    pattern: NCCL INFO .{0,20}Plugin|NCCL INFO .{0,60}libnccl-(net|tuner|profiler)
    why: NCCL looks for optional plug-ins, and uses its own code without them.
  - id: harmless-minor-version
    pattern: has a minor version mismatch with the version|since the APIs are compatible, accepting|version bounds defined for CUDA
    why: An nvcc of another minor version builds extensions that work.
  - id: harmless-deepspeed-probe
    pattern: cannot find -l(aio|cufile)|async_io requires the dev libaio|libcufile\.so\S* undefined reference
    why: DeepSpeed tries which of its optional operators could be built. Only those for NVMe need these libraries.
