id: rocm-cpu-build
family: wrong-build
severity: info
for_each: framework
when: run.gpu_expected and not present(parent) and (driver.amd_only or (not run.build and host.amd_only))
expect: known(framework.backend) != "cpu"
message: "{framework} is a CPU-only build, beside an AMD GPU."
evidence:
  - "AMD GPU here: {host.rocm.targets}"
  - "installed: {host.rocm.label}"
why: An AMD GPU needs a package's ROCm build.
caused_by: [overwritten-package, package-shadowed]
joins: [cpu-build]
source: generate_binary_build_matrix.py of pytorch/test-infra
fix:
  - {goal: manual, text: "Install the ROCm build of {framework.name}, if it has one: torch's is at download.pytorch.org/whl/rocmX.Y."}
examples:
  - {is: fail, given: {run.gpu_expected: true, host.amd_only: true, framework.backend: cpu}}
  - {is: skip, given: {run.gpu_expected: false, host.amd_only: true, framework.backend: cpu}}
