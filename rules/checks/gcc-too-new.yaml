id: gcc-too-new
family: compiler-mismatch
severity: error
for_each: nvcc
# In a build that was examined, an absent limit has been lifted. Otherwise it lies beyond the tables.
when: present(toolchain.host_compiler.version) and (search or (toolchain.has_compiler and present(toolchain.gcc_limit)))
expect: toolchain.built or toolchain.host_compiler.version.major <= toolchain.gcc_limit
message: "nvcc {toolchain.nvcc.version.series} accepts gcc up to {toolchain.gcc_limit}, but {toolchain.title} uses gcc {toolchain.host_compiler.version} for {toolchain.activity}."
evidence:
  - "nvcc: {toolchain.nvcc}"
  - "gcc: {toolchain.host_compiler}"
  - "could use: {toolchain.older_gcc}"
why: Each toolkit sets that limit in its `crt/host_config.h`. Only compiling fails.
symptoms: [unsupported GNU version, greater than the maximum required version by CUDA]
caused_by: [nvcc-other-major]
fix:
  - {goal: set_variable, variable: CC, value: "{toolchain.older_gcc.path}"}
  - {goal: set_variable, variable: CXX, value: "{toolchain.older_gxx.path}"}
  - {goal: set_variable, variable: CUDAHOSTCXX, value: "{toolchain.older_gxx.path}"}
  - {goal: manual, text: "Install gcc and g++ {toolchain.gcc_limit} or older, and set CC, CXX and CUDAHOSTCXX to them."}
examples:
  - {is: fail, given: {toolchain.has_compiler: true, toolchain.gcc_limit: 11, toolchain.host_compiler.version: 12.2.0}}
  - {is: pass, given: {toolchain.has_compiler: true, toolchain.gcc_limit: 13, toolchain.host_compiler.version: 13.2.0}}
  - {is: skip, given: {toolchain.has_compiler: true, toolchain.host_compiler.version: 17.1.0}}
  - {is: unknown, given: {search.name: nvcc, toolchain.host_compiler.version: 17.1.0}}
