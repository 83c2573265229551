id: library-displaced
family: library-shadowed
severity: warning
for_each: need
when: need.kind == "library" and need.displaced and not need.other_major and present(need.found.variable)
expect: need.found.version >= need.own_version
message: "{framework} loads an older {need.title} through {need.found.variable} than the environment's own."
evidence:
  - "loads: {need.found}"
  - "not loaded: {need.installed}"
why: Every symbol resolves, but the package was not tested with this copy. A newer minor raises no alarm.
symptoms: ['CU(BLAS|DNN|SPARSE|SOLVER|FFT)_(STATUS_)?(NOT_INITIALIZED|INTERNAL_ERROR|NOT_SUPPORTED)']
caused_by: [package-conflict]
joins: [library-shadowed, library-split, older-library-wins]
fix:
  - {goal: prefer_own, of: framework, value: "{need.name}"}
examples:
  - {is: fail, given: {need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.found.version: 12.1, need.installed.version: 12.4.127}}
  - {is: pass, given: {need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.found.version: 12.4, need.installed.version: 12.4.127}}
  - {is: unknown, given: {need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.installed.version: 12.4.127}}
