id: team-fits
family: harmless
severity: warning
for_each: need
when: need.component == "nvcc" and need.stakes != "error"
expect: need.fits
message: "{{nvcc}} of CUDA {need.found_major} fits {framework.built_for}: {need.fits}."
evidence: ["at stake: {need.stakes}", "steps: {len(framework.rungs)}"]
caused_by: [nvcc-refuses-gcc]
fix:
  - {goal: use_build, of: framework, cuda_major: need.found_major, when: not need.fits}
examples:
  - {is: fail, given: {need.component: nvcc, need.cuda_major: 12, need.found.cuda_major: 13}}
  - {is: fail, given: {need.component: nvcc, need.cuda_major: 12, need.found.path: /f, need.found_major: 13}}
  - {is: pass, given: {need.component: nvcc, need.cuda_major: 12}}
  - {is: pass, given: {need.component: nvcc, need.found.path: /f}}
  - {is: unknown, given: {need.component: nvcc, need.cuda_major: 12, need.found.path: /f}}
  - {is: pass, given: {need.component: nvcc, need.cuda_major: 12, need.found.path: /f, need.fits: true}}
  - {is: fail, given: {need.component: nvcc, need.fits: false}}
  - {is: unknown, given: {need.component: nvcc, need.fits: unknown}}
  - {is: skip, given: {need.component: nvcc, need.stakes: error}}
---
schema: 1
id: team-fits-as-a-condition
family: harmless
severity: info
for_each: need
when: need.component == "nvjitlink" and need.fits
expect: need.name == "need.fits"
message: "{need.name} is not known to be for another major."
examples:
  - {is: fail, given: {need.component: nvjitlink, need.cuda_major: 12, need.found.path: /f}}
  - {is: skip, given: {need.component: nvjitlink, need.cuda_major: 12, need.found.cuda_major: 13}}
  - {is: skip, given: {need.component: nvjitlink, need.fits: false}}
---
id: team-older
family: harmless
severity: warning
for_each: need
when: need.displaced
expect: not need["displaced_by_older"]
message: "An older {need.name} wins: {need.displaced_by_older}."
examples:
  - {is: fail, given: {need.displaced: true, need.found.version: "12.1", need.installed.version: 12.4.127}}
  - {is: pass, given: {need.displaced: true, need.found.version: "12.4", need.installed.version: 12.4.127}}
  - {is: unknown, given: {need.displaced: true, need.found.path: /f, need.installed.version: 12.4.127}}
  - {is: fail, given: {need.displaced: true, need.displaced_by_older: true}}
  - {is: pass, given: {need.displaced: true, need.displaced_by_older: false}}
  - {is: unknown, given: {need.displaced: true, need.displaced_by_older: unknown}}
---
id: team-one-release
family: harmless
severity: warning
for_each: split
expect: split.same_release and split.other.fits
message: "{split.title} is mixed."
examples:
  - {is: pass, given: {split.own.found.path: /a/x, split.other.found.path: /a/y}}
  - {is: unknown, given: {split.own.found.path: /a/x, split.other.found.path: /b/y}}
  - {is: fail, given: {split.own.found.path: /a/x, split.other.found.path: /b/y, split.other.displaced: true}}
  - {is: pass, given: {split.same_release: true, split.other.name: y}}
  - {is: fail, given: {split.same_release: false}}
  - {is: unknown, given: {split.same_release: unknown, split.other.name: y}}
---
id: team-override
family: harmless
severity: warning
for_each: environment
when: present(host.rocm.override)
expect: host.rocm.override_fits
message: The override is of another generation.
examples:
  - {is: pass, given: {host.rocm.override: gfx1030, host.rocm.targets: [gfx1031]}}
  - {is: fail, given: {host.rocm.override: gfx1100, host.rocm.targets: [gfx1031]}}
  - {is: pass, given: {host.rocm.override: gfx1030, host.rocm.override_fits: true}}
  - {is: fail, given: {host.rocm.override: gfx1030, host.rocm.override_fits: false}}
  - {is: unknown, given: {host.rocm.override: gfx1030, host.rocm.override_fits: unknown}}
---
id: team-no-cuda
family: harmless
severity: warning
for_each: framework
when: run.gpu_meant and not driver.missing
expect: framework.built_for != "cuda" and parent.built_for != "cuda"
message: "{framework} is built for {framework.built_for}."
examples:
  - {is: fail, given: {run.gpu_meant: true, driver.started: true, framework.backend: cuda}}
  - {is: pass, given: {run.gpu_meant: true, driver.started: true, framework.built_for: rocm}}
  - {is: unknown, given: {run.gpu_meant: true, driver.started: true, framework.built_for: unknown}}
  - {is: skip, given: {run.gpu_meant: true, driver.started: false}}
---
id: team-toolkit
family: harmless
severity: warning
for_each: build_file
when: file.same_release and file.name == "cuda_runtime.h"
expect: toolchain.has_compiler
message: "{toolchain.title} has no compiler."
caused_by: [nvcc-refused]
examples:
  - {is: fail, given: {file.same_release: true, file.name: cuda_runtime.h, toolchain.has_compiler: false}}
