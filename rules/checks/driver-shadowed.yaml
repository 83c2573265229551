id: driver-shadowed
family: driver-wrong-library
severity: error
for_each: environment
when: >-
  run.driver_needed and driver.init_error in [803, 804, 999] and driver.library.kind == "real"
  and driver.host_library.kind == "real"
expect: >-
  not (driver.host_library.copy.version == host.kernel_module and driver.library.copy.version != host.kernel_module)
  and not (driver.init_error == 803 and driver.nvml.error != 18 and not present(driver.host_library.copy.version))
message: Another copy of libcuda.so.1 wins over the host's, and it does not fit the kernel module.
evidence:
  - "loads: {driver.library.copy}"
  - "not loaded: {driver.host_library.copy}"
  - "kernel module: {host.kernel_module}"
  - "cuInit: {driver.refusal}"
why: libcuda must be of the kernel module's very version. A copy that was taken from another machine, or left by an older driver, is not.
symptoms: ['SYSTEM_?DRIVER_?MISMATCH', unsupported display driver / cuda driver, 'kernel version [\d.]+ does not match DSO version']
source: ldconfig(8)
fix:
  - goal: drop_path
    when: not driver.library.copy.entry_shared
    variable: "{driver.library.copy.variable}"
    value: "{driver.library.copy.entry}"
  - {goal: manual, text: "Remove {driver.library.copy.path}, and run `sudo ldconfig`."}
examples:
  - is: fail
    given: {run.driver_needed: true, driver.init_error: 803, driver.library.kind: real, driver.host_library.kind: real}
  - is: pass
    given:
      {run.driver_needed: true, driver.init_error: 803, driver.library.kind: real, driver.host_library.kind: real,
       driver.nvml.error: 18}
