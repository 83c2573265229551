id: gpu-unsupported
family: gpu-unsupported
severity: error
for_each: code
when: not code.component
expect: code.runs
message: "{framework} holds no code for {gpu}."
evidence:
  - "{code.title}: has code for {code.targets}"
why: >-
  A cubin runs on its own major from its own minor up, and PTX on anything newer. With neither, the
  package still reports a GPU, and its first kernel fails.
symptoms:
  - 'which is of (cuda|compute) capability'
  - 'not built with CUDA kernel binaries compatible'
  - 'does not include kernels for this GPU'
  - 'hipErrorNoBinaryForGpu'
  - no kernel image is available
  - NO_?(BINARY_FOR_GPU|KernelImageForDevice)
  - with CUDA capability sm_\w+ is not compatible
  - invalid device function
  - no longer supports this GPU
caused_by: [wrong-build, driver-too-old, overwritten-package, package-shadowed]
fix:
  - {goal: use_build, of: framework, when: framework.known or present(framework.cuda)}
  - {goal: manual, text: "Get or compile a build of {framework.name} for {gpu.architecture}."}
  - {goal: manual, when: parent.name == "torch", text: "To compile it, set TORCH_CUDA_ARCH_LIST={gpu.capability}."}
examples:
  - {is: fail, given: {code.runs: false}}
  - {is: pass, given: {code.runs: true}}
