id: driver-library-broken
family: driver-wrong-library
severity: error
for_each: environment
when: run.driver_needed and present(driver.library) and not driver.started and host.system == "Linux"
expect: driver.library.kind != "broken"
message: The libcuda.so.1 that the loader picks is empty, cut short, or a link to itself.
evidence:
  - "loads: {driver.library.copy}, of {driver.library.copy.size} bytes"
  - "not loaded: {driver.host_library.copy}"
why: An image that was committed from a container with a GPU keeps empty files where the driver was mounted.
symptoms: ['libcuda\.so[.\d]*: (file too short|invalid ELF header)']
source: ldconfig(8)
fix:
  - goal: manual
    text: Remove {driver.library.copy.path} and run ldconfig. If it was the host's own, reinstall the driver.
examples:
  - {is: fail, given: {run.driver_needed: true, host.system: Linux, driver.library.kind: broken}}
  - {is: pass, given: {run.driver_needed: true, host.system: Linux, driver.library.kind: real}}
