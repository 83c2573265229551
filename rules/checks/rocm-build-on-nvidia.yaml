id: rocm-build-on-nvidia
family: wrong-build
severity: error
for_each: framework
when: >-
  (run.build and not driver.has_amd and (driver.gpus or present(driver.cuda) or present(driver.version)))
  or (not run.build and (driver.gpus or driver.nvml.gpus or host.has_nvidia) and not host.rocm.gpus and not host.amd_cards)
expect: known(framework.backend) != "rocm"
message: "{framework} is built for AMD's ROCm, and the GPU is NVIDIA's."
evidence:
  - "known from: {framework.build_evidence}"
  - "GPU: {driver.gpus}"
why: torch.cuda serves AMD's GPUs too, so a ROCm build looks like a CUDA one until it finds no device.
symptoms: [No HIP GPUs are available, no ROCm-capable device, hipErrorNoDevice]
caused_by: [overwritten-package, package-shadowed]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {host.has_nvidia: true, framework.backend: rocm}}
  - {is: fail, given: {run.build: true, driver.cuda: "12.4", framework.backend: rocm}}
  - {is: skip, given: {run.build: true, framework.backend: rocm}}
