id: headers-other-major
family: compiler-mismatch
severity: error
for_each: need
when: need.kind == "headers" and present(need.found) and present(need.cuda_major)
expect: known(need.found.cuda_major) == need.cuda_major
message: "{framework} is built for CUDA {framework.cuda.major}, but compiles with the headers of CUDA {need.found.version}."
evidence:
  - "{need.name}: gets {need.found}"
  - "NVRTC: {found.nvrtc}"
why: NVRTC cannot compile the headers of another CUDA major.
symptoms: [incomplete type .* is not allowed, 'identifier .* is undefined', 'NVRTC_ERROR_COMPILATION']
caused_by: [damaged-package, overwritten-package]
joins: [library-other-major, other-major-wins, compiler-missing]
fix:
  - {goal: remove, package: "{need.found.owner}", when: need.found.cuda_major not in run.cuda_majors}
  - {goal: use_build, of: framework, cuda_major: need.found.cuda_major, when: need.found.owner and need.found.cuda_major in run.cuda_majors}
  - {goal: provide, of: framework, component: headers, when: not need.installed}
examples:
  - {is: fail, given: {need.kind: headers, need.cuda_major: 12, need.found.cuda_major: 13, need.found.path: /f}}
  - {is: pass, given: {need.kind: headers, need.cuda_major: 12, need.found.cuda_major: 12, need.found.path: /f}}
  - {is: unknown, given: {need.kind: headers, need.cuda_major: 12, need.found.path: /f}}
