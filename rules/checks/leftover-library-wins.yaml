id: leftover-library-wins
family: library-shadowed
severity: warning
for_each: need
when: >-
  need.kind == "library" and need.same_name and (present(need.installed) or present(need.found.owner))
  and present(need.cuda_major)
expect: known(need.found.cuda_major) == need.cuda_major
message: "{framework} is built for CUDA {framework.cuda.major}, but loads {need.title} of CUDA {need.found.cuda_major} under the same file name."
evidence:
  - "loads: {need.found}"
  - "not loaded: {need.installed}"
why: >-
  cuSPARSE, cuRAND, cuDNN and NCCL keep their file names across CUDA majors, so a leftover wheel or an
  entry on the loader's path can displace the right copy with no error from the loader.
symptoms: ['undefined symbol: _*(cu|nv|nccl)', 'CU(SPARSE|RAND|DNN)_STATUS_']
caused_by: [package-conflict]
joins: [library-shadowed, library-other-major, other-major-wins]
fix:
  - {goal: remove, package: "{need.found.owner}", when: not need.found.variable and need.found.cuda_major not in run.cuda_majors}
  - {goal: provide, of: framework, component: "{need.component}", when: not need.installed and need.found.cuda_major not in run.cuda_majors}
  - {goal: prefer_own, of: framework, value: "{need.name}"}
  - {goal: manual, text: "Keep {framework.name} and the CUDA {need.found.cuda_major} packages in separate environments."}
examples:
  - {is: fail, given: {need.kind: library, need.name: libnccl.so.2, need.installed.size: 1, need.cuda_major: 12, need.found.cuda_major: 13, need.found.path: /libnccl.so.2}}
  - {is: pass, given: {need.kind: library, need.name: libnccl.so.2, need.installed.size: 1, need.cuda_major: 12, need.found.cuda_major: 12, need.found.path: /libnccl.so.2}}
  - {is: unknown, given: {need.kind: library, need.name: libnccl.so.2, need.installed.size: 1, need.cuda_major: 12, need.found.path: /libnccl.so.2}}
