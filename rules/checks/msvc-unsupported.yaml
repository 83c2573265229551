id: msvc-unsupported
family: compiler-mismatch
severity: error
for_each: nvcc
when: toolchain.has_compiler and present(toolchain.msvc)
expect: toolchain.msvc.fits
message: "{toolchain.title} uses MSVC {toolchain.msvc.compiler.version.series} for {toolchain.activity}, which does not work with nvcc {toolchain.nvcc.version.series}."
evidence:
  - "nvcc: {toolchain.nvcc}"
  - "MSVC: {toolchain.msvc.compiler}"
  - "nvcc takes: MSVC {toolchain.msvc.oldest} to {toolchain.msvc.newest}"
  - "this MSVC takes: nvcc {toolchain.msvc.oldest_cuda} or newer"
  - "could use: {toolchain.msvc.better}"
why: >-
  Each refuses the other's releases that it does not know, and an update of Visual Studio moves MSVC. Only compiling
  fails.
source: crt/host_config.h in NVIDIA's Windows wheels; yvals_core.h of microsoft/STL
symptoms: [unsupported Microsoft Visual Studio version, 'STL1002\W+Unexpected compiler version']
caused_by: [nvcc-other-major]
fix:
  - {goal: set_up_toolchain, value: "{toolchain.name}"}
  - goal: manual
    when: not toolchain.msvc.better and toolchain.msvc.compiler.version.series < toolchain.msvc.oldest
    text: Install a newer Visual Studio, with MSVC {toolchain.msvc.oldest} to {toolchain.msvc.newest}.
  - goal: manual
    when: not toolchain.msvc.better and not (toolchain.msvc.compiler.version.series < toolchain.msvc.oldest)
    text: >-
      Add an older MSVC toolset in the Visual Studio Installer, under "Individual components", and check again. Or install a
      newer toolkit of CUDA {toolchain.nvcc.version.major}, if there is one.
examples:
  - {is: fail, given: {toolchain.has_compiler: true, toolchain.msvc.fits: false}}
  - {is: pass, given: {toolchain.has_compiler: true, toolchain.msvc.fits: true}}
  - {is: skip, given: {toolchain.has_compiler: true}}
