id: nvcc-other-major
family: compiler-mismatch
severity: warning
for_each: need
when: need.component == "nvcc" and present(need.found) and present(need.cuda_major)
expect: need.found_major == need.cuda_major
message: "{framework} is built for CUDA {framework.cuda}, but would build extensions with nvcc {need.found.version.series}."
evidence:
  - "nvcc: {need.found}"
  - "could use: {need.elsewhere}"
why: The wheel brings its own libraries, so only the building of extensions fails. Another minor is fine.
symptoms: [mismatches the version that was used to compile]
caused_by: [package-shadowed]
fix:
  - {goal: set_variable, variable: "{need.root_variable}", value: "{need.elsewhere.root}"}
  - {goal: manual, text: "To build extensions, install a CUDA {framework.cuda.major} toolkit and point {need.root_variable} at it."}
examples:
  - {is: fail, given: {need.component: nvcc, need.cuda_major: 12, need.found.cuda_major: 13, need.found.path: /f}}
  - {is: pass, given: {need.component: nvcc, need.cuda_major: 12, need.found.cuda_major: 12, need.found.path: /f}}
  - {is: unknown, given: {need.component: nvcc, need.cuda_major: 12, need.found.path: /f}}
