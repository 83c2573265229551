id: headers-other-minor
family: compiler-mismatch
severity: error
for_each: framework
when: framework.failed and found.headers.cuda_major == found.nvrtc.cuda_major
expect: found.headers.version.series == found.nvrtc.version.series
message: "{framework} compiles with NVRTC {found.nvrtc.version.series} and the headers of CUDA {found.headers.version.series}."
evidence:
  - "NVRTC: {found.nvrtc}"
  - "headers: {found.headers}"
why: >-
  Headers of another minor release often work, so this counts only where the test fails. CuPy 13
  ignores a headers wheel that is not of NVRTC's own release.
symptoms: [incomplete type .* is not allowed, 'identifier .* is undefined', 'cannot open source file "(vector_types|crt/\w+)\.h']
caused_by: [kernel-not-activated]
fix:
  - {goal: constrain, package: "{found.headers.owner}", specifier: "=={found.nvrtc.version.series}.*"}
  - {goal: provide, of: framework, component: headers, when: not found.headers.owner}
examples:
  - {is: fail, given: {framework.failed: true, found.headers.cuda_major: 12, found.nvrtc.cuda_major: 12, found.headers.version: "12.9", found.nvrtc.version: 12.1.105}}
  - {is: pass, given: {framework.failed: true, found.headers.cuda_major: 12, found.nvrtc.cuda_major: 12, found.headers.version: 12.9.79, found.nvrtc.version: 12.9.86}}
