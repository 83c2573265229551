id: other-major-wins
family: library-shadowed
severity: error
for_each: need
when: >-
  need.kind == "library" and present(need.found) and present(need.installed) and not need.same_name
  and present(need.cuda_major)
expect: known(need.found.cuda_major) == need.cuda_major
message: "{framework} is built for CUDA {framework.cuda.major}, but it finds {need.title} of CUDA {need.found.cuda_major} first."
evidence:
  - "{need.name}: gets {need.found}"
  - "not loaded: {need.installed}"
why: cuda-pathfinder takes the newest major that it sees, whatever the package was built for.
symptoms: ['lib(?!cuda\.so|nvidia-|cu(rl|rses|ps))(cu|nv)[\w.-]*\.so[.\d]*["'':]* cannot open']
caused_by: [damaged-package, overwritten-package]
joins: [library-other-major]
fix:
  - {goal: prefer_own, of: framework, value: "{need.name}", when: need.found.preloaded}
  - {goal: use_build, of: framework, cuda_major: need.found.cuda_major, when: need.found.cuda_major in run.cuda_majors and not need.found.preloaded}
  - {goal: remove, package: "{need.found.owner}", when: need.found.cuda_major not in run.cuda_majors}
  - {goal: manual, text: "Keep {framework.name} and the CUDA {need.found.cuda_major} packages in separate environments."}
examples:
  - {is: fail, given: {need.kind: library, need.name: libcublas.so.12, need.installed.size: 1, need.cuda_major: 12, need.found.cuda_major: 13, need.found.path: /f}}
  - {is: pass, given: {need.kind: library, need.name: libcublas.so.12, need.installed.size: 1, need.cuda_major: 12, need.found.cuda_major: 12, need.found.path: /f}}
  - {is: unknown, given: {need.kind: library, need.name: libcublas.so.12, need.installed.size: 1, need.cuda_major: 12, need.found.path: /f}}
