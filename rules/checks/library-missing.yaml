id: library-missing
family: library-missing
severity: error
for_each: need
when: not need.compiles and not need.unreachable and not need.dead_end
expect: need.resolved
message: "{framework} cannot find {need.title}."
evidence:
  - "{need.name}: not found; needed for {need.purpose}"
  - "only in another major: {need.other_majors}"
  - "looked in: {need.looked_in}"
why: >-
  Many packages open CUDA's libraries only on first use, so a clean import proves nothing. A library of
  another major cannot stand in, and linking one name to the other only moves the crash.
symptoms:
  - 'Failure finding "known (?!nvrtc|nvvm)'
  - '\b(cu(dart|blas|dnn|fft|rand|solver|sparse)|nvJitLink)\w*\.dll.{0,40}(not found|cannot be loaded|is missing|error:? 126)'
  - 'Failed to create CUDAExecutionProvider'
  - 'DLL load failed while importing (cublas|cufft|curand|cusolver|cusparse|nvrtc|runtime)'
  - 'cuDNN (library )?(is )?not (found|installed)'
  - lib(?!cuda\.so|nvidia-|nvrtc|nvvm|cu(rl|rses|ps))(cu|nv|nccl|npp)[\w.-]*\.so[.\d]*["':]* (cannot open|is not found|not found)
  - Failure finding "lib(?!nvrtc|nvvm)
  - (Could not|Unable to|Failed to|Cannot) (load|locate|dlopen) .{0,40}\b(lib)?(cudnn|cublas|cudart|cufft|curand|cusolver|cusparse|cupti|nccl)
  - Cannot dlopen some GPU libraries
  - lib(?!nvrtc)(cu|nv|nccl)\w+\.so\.\*\[0-9\] not found in the system path
caused_by: [damaged-package, overwritten-package, wrong-build, addon-other-cuda, addon-abi-mismatch, addon-version-mismatch, package-shadowed]
joins: [library-other-major, compiler-missing]
fix:
  # Only conda has names without a version. An add-on for another major needs another build, and no library.
  - goal: provide
    when: >-
      (environment.kind == "conda" or not matches(need.name, "\.so$"))
      and not (present(parent.cuda) and present(need.cuda_major) and need.cuda_major != parent.cuda.major)
    of: framework
    component: "{need.component}"
  - goal: manual
    when: environment.platform == "win32" and present(need.root_variable)
    text: Install the CUDA toolkit that {framework} was built for, and have {need.root_variable} name it.
  - {goal: manual, text: "{system_advice}"}
  - goal: manual
    when: need.title != need.name and not need.component and not system_advice
    text: Install {need.title}, with its shared libraries.
  - goal: manual
    when: >-
      (need.title == need.name or present(need.component)) and not system_advice
      and (environment.platform != "win32" or not present(need.root_variable))
    text: Install the package that supplies {need.name}.
examples:
  - {is: fail, given: {need.name: libcublas.so.12}}
  - {is: pass, given: {need.found.path: /f}}
  - {is: unknown, given: {need.doubt: the loader gave no trace}}
