id: driver-stub
family: driver-wrong-library
severity: error
for_each: environment
when: present(driver.library) and (run.cuda_users or run.gpu_expected)
expect: driver.library.kind != "stub"
message: The libcuda.so.1 that loads is the toolkit's link-time stub, not the driver.
evidence:
  - "loads: {driver.library.copy}"
  - "not loaded: {driver.host_library.copy}"
  - "cuInit: {driver.refusal}"
why: >-
  The stub exists only to link against, and every call to it returns error 34. It belongs on LIBRARY_PATH,
  never on the loader's path. In an image it hides the driver that the container runtime mounts.
symptoms: ['stub.?library', 'CUDA driver is a stub', 'function "?cuInit"? (is )?not found']
source: ldconfig(8)
fix:
  - goal: drop_path
    when: not driver.library.copy.entry_shared
    variable: "{driver.library.copy.variable}"
    value: "{driver.library.copy.entry}"
  - goal: manual
    text: Remove {driver.library.copy.path}, or take its folder out of /etc/ld.so.conf.d and run ldconfig.
examples:
  - {is: fail, given: {driver.library.kind: stub, run.gpu_expected: true}}
  - {is: pass, given: {driver.library.kind: real, run.gpu_expected: true}}
