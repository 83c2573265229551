id: driver-compat-rejected
family: driver-wrong-library
severity: error
for_each: environment
when: >-
  run.driver_needed and (driver.library.kind == "compat" or (driver.init_error == 804 and driver.nvml.error != 18))
expect: driver.init_error not in [803, 804]
message: A forward-compatibility libcuda is loaded, and this GPU or kernel driver rejects it (error {driver.init_error}).
evidence:
  - "loads: {driver.library.copy}"
  - "not loaded: {driver.host_library.copy}"
  - "GPU: {driver.nvml.gpus}"
  - "kernel module: {host.kernel_module}"
why: >-
  A compat library lets a newer CUDA run on an older kernel driver, but only on data-centre GPUs (else 804)
  and only on the drivers that it was made for (else 803). The host's own libcuda must win instead.
source: cuda.h, at errors 803 and 804; NVIDIA's "Forward Compatibility"
symptoms: [forward compatibility was attempted, 'COMPAT_?NOT_?SUPPORTED', unsupported display driver / cuda driver]
caused_by: [driver-shadowed, wsl-linux-driver]
fix:
  - goal: drop_path
    when: not driver.library.copy.entry_shared and (driver.library.kind == "compat" or present(driver.host_library))
    variable: "{driver.library.copy.variable}"
    value: "{driver.library.copy.entry}"
  - goal: manual
    when: driver.library.kind == "compat"
    text: Take {driver.library.copy.folder} out of /etc/ld.so.conf.d and run ldconfig, or remove the cuda-compat package.
  - goal: manual
    when: driver.library.kind != "compat"
    text: >-
      {driver.library.copy.path} is newer than the kernel module. Reboot if the driver was just upgraded;
      if an image brought it, remove it from the image.
examples:
  - {is: fail, given: {run.driver_needed: true, driver.library.kind: compat, driver.init_error: 804}}
  - {is: fail, given: {run.driver_needed: true, driver.library.kind: real, driver.init_error: 804}}
  - {is: pass, given: {run.driver_needed: true, driver.library.kind: compat}}
