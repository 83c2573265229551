id: driver-missing-on-windows
family: driver-not-ready
severity: error
for_each: environment
when: run.driver_needed and host.system == "Windows" and not host.amd_only
expect: present(driver.library)
message: "There is no NVIDIA driver here: Windows finds no nvcuda.dll."
evidence:
  - "needed by: {run.cuda_users}"
  - "Device Manager: {host.nvidia_cards}"
why: >-
  nvcuda.dll comes with NVIDIA's display driver, which puts it in System32. No Python package supplies it, so
  no package change helps.
symptoms:
  - (Could not|Failed to) (find|load) .{0,40}nvcuda\.dll
source: none of NVIDIA's own; many projects' install guides give this address
caused_by: [no-nvidia-card, gpu-stopped-by-windows]
fix:
  - {goal: manual, text: "Install NVIDIA's driver from nvidia.com/drivers, and reboot. If the GPU is elsewhere, add --build."}
examples:
  - {is: fail, given: {run.driver_needed: true, host.system: Windows}}
  - {is: pass, given: {run.driver_needed: true, host.system: Windows, driver.library.kind: real}}
  - {is: skip, given: {run.driver_needed: true, host.system: Linux}}
