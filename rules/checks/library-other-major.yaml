id: library-other-major
family: library-missing
severity: error
for_each: need
when: >-
  need.kind == "library" and present(need.found) and not need.installed and not need.same_name
  and present(need.cuda_major)
expect: known(need.found.cuda_major) == need.cuda_major
message: "{framework} needs the CUDA {framework.cuda.major} builds of {need.title}, but finds those of CUDA {need.found.cuda_major}."
evidence:
  - "{need.name}: gets {need.found}"
why: >-
  cuda-pathfinder takes the newest major that it sees, whatever the package was built for. Adding the right
  libraries is not enough while the others are installed.
symptoms:
  - lib(?!cuda\.so|nvidia-|cu(rl|rses|ps))(cu|nv)[\w.-]*\.so[.\d]*["':]* cannot open
  - (cannot|could not) open source file
caused_by: [damaged-package, overwritten-package]
fix:
  - {goal: use_build, of: framework, cuda_major: need.found.cuda_major, when: need.found.cuda_major in run.cuda_majors and not need.found.preloaded}
  - {goal: remove, package: "{need.found.owner}", when: need.found.cuda_major not in run.cuda_majors}
  - {goal: provide, of: framework, component: "{need.component}"}
examples:
  - {is: fail, given: {need.kind: library, need.name: libcublas.so.12, need.cuda_major: 12, need.found.cuda_major: 13, need.found.path: /f}}
  - {is: pass, given: {need.kind: library, need.name: libcublas.so.12, need.cuda_major: 12, need.found.cuda_major: 12, need.found.path: /f}}
  - {is: unknown, given: {need.kind: library, need.name: libcublas.so.12, need.cuda_major: 12, need.found.path: /f}}
