id: nvcc-other-headers
family: compiler-mismatch
severity: error
for_each: build_file
when: toolchain.has_compiler and file.same_release and present(file.found)
expect: not clashes or toolchain.built
message: "For {toolchain.activity}, {toolchain.title} mixes nvcc {toolchain.nvcc.version.series} with {file.title} of CUDA {file.found.version.series}."
evidence:
  - "nvcc: {toolchain.nvcc}"
  - "{file.title}: {file.found}"
  - "the build said: {toolchain.failure.summary}"
why: >-
  From CUDA 13 on, nvcc works only with the headers and the NVVM of its own release. Their wheels do not pin
  each other, so an installer takes the newest of whichever was missing.
symptoms: [CUDA compiler and CUDA toolkit headers are incompatible]
caused_by: [nvcc-other-major]
fix:
  - {goal: set_up_toolchain, value: "{toolchain.name}"}
  - {goal: manual, text: "Keep only the headers of CUDA {toolchain.nvcc.version.series} in the folders that the build searches."}
examples:
  - {is: fail, given: {toolchain.has_compiler: true, file.same_release: true, file.found.path: /f, clashes: true}}
  - {is: pass, given: {toolchain.has_compiler: true, file.same_release: true, file.found.path: /f, clashes: false}}
