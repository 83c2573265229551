id: cuda-build-on-amd
family: wrong-build
severity: error
for_each: framework
when: driver.amd_only or (not run.build and host.amd_only and not driver.started and not driver.nvml.gpus)
expect: known(framework.backend) != "cuda"
message: "{framework} is built for NVIDIA's CUDA, and the only GPU is AMD's."
evidence:
  - "known from: {framework.build_evidence}"
  - "target: {driver.gpus}"
  - "AMD GPU here: {host.rocm.targets}"
  - "PCI bus: {host.amd_cards}"
  - "installed: {host.rocm.label}"
why: A plain install gives the CUDA build. An AMD GPU needs the ROCm build, and NVIDIA's driver does not help.
symptoms: [Found no NVIDIA driver, driver version is insufficient]
caused_by: [overwritten-package, package-shadowed]
source: generate_binary_build_matrix.py of pytorch/test-infra
fix:
  - goal: manual
    text: >-
      Install the ROCm build of {framework.name}, if it has one: torch's from download.pytorch.org/whl/rocmX.Y,
      cupy-rocm-X-Y, or JAX's ROCm plug-in.
  - {goal: manual, when: not run.build, text: "If an NVIDIA GPU is elsewhere, add --build."}
  - goal: manual
    when: host.system == "Windows" and not run.build and present(driver.library)
    text: NVIDIA's driver is installed. If this is a laptop with an NVIDIA GPU too, leave its mode that turns that GPU off.
examples:
  - {is: fail, given: {host.amd_only: true, framework.backend: cuda}}
  - {is: pass, given: {driver.amd_only: true, framework.backend: rocm}}
  - {is: skip, given: {host.amd_only: true, run.build: true, framework.backend: cuda}}
