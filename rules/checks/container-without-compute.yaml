id: container-without-compute
family: driver-not-ready
severity: error
for_each: environment
when: >-
  run.driver_needed and driver.missing and not present(driver.host_library)
  and (present(host.container) or present(variables.NVIDIA_DRIVER_CAPABILITIES))
expect: >-
  not present(driver.nvml)
  and not (host.device_nodes and matches(variables.NVIDIA_DRIVER_CAPABILITIES, "^(?!.*(compute|all))."))
message: This container has the GPU, but not the `compute` capability, so it got no libcuda.so.1.
evidence:
  - "NVIDIA_DRIVER_CAPABILITIES: {variables.NVIDIA_DRIVER_CAPABILITIES}"
  - "NVML: {driver.nvml}"
why: >-
  The container toolkit mounts only the libraries that NVIDIA_DRIVER_CAPABILITIES asks for. With `utility` alone,
  nvidia-smi works and CUDA does not. The variable is read as the container is created.
source: NVIDIA Container Toolkit, "Specialized Configurations with Docker"
symptoms: ['CUDA (UMD )?Version: N/A', 'libcuda\.so\.1: cannot open']
fix:
  - goal: manual
    text: >-
      Create the container again with `-e NVIDIA_DRIVER_CAPABILITIES=compute,utility` (Kubernetes: under `env`).
      Setting it inside does nothing.
examples:
  - {is: fail, given: {run.driver_needed: true, driver.missing: true, host.container: Docker, driver.nvml.works: true}}
  - {is: skip, given: {run.driver_needed: true, driver.library.kind: real, variables.NVIDIA_DRIVER_CAPABILITIES: utility}}
