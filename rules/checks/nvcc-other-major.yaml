id: nvcc-other-major
family: compiler-mismatch
severity: error
for_each: nvcc
when: present(toolchain.cuda)
expect: toolchain.built or (known(toolchain.nvcc.cuda_major) == toolchain.cuda.major and not toolchain.refuses_minor)
message: "{toolchain.title} needs the nvcc of CUDA {toolchain.cuda.series} for {toolchain.activity}, but gets nvcc {toolchain.nvcc.version.series}."
evidence:
  - "nvcc: {toolchain.nvcc}"
  - "could use: {toolchain.could_use}"
  - "could use: {search.elsewhere}"
why: >-
  torch refuses an nvcc of another CUDA major than its own, and older releases of DeepSpeed also refuse a minor
  that they do not list. A wheel brings its own libraries, so only compiling fails.
symptoms: [mismatches the version that was used to compile, does not match the version torch was compiled with]
caused_by: [package-shadowed]
fix:
  - {goal: set_up_toolchain, when: not search, value: "{toolchain.name}"}
  - {goal: manual, when: not search, text: "Install the CUDA {toolchain.cuda.series} toolkit from NVIDIA, and point CUDA_HOME at it."}
  - {goal: set_variable, variable: "{search.root_variable}", value: "{search.elsewhere.root}"}
  - {goal: manual, text: "To build extensions, install a CUDA {toolchain.cuda.major} toolkit and point {search.root_variable} at it. `--for extensions` tries a real build."}
examples:
  - {is: fail, given: {toolchain.cuda: "12.4", toolchain.nvcc.cuda_major: 13}}
  - {is: fail, given: {toolchain.cuda: "12.4", toolchain.nvcc.cuda_major: 12, toolchain.refuses_minor: true}}
  - {is: pass, given: {toolchain.cuda: "12.4", toolchain.nvcc.cuda_major: 12}}
  - {is: unknown, given: {toolchain.cuda: "12.4", toolchain.nvcc.path: /f}}
