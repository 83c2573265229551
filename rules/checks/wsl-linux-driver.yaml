id: wsl-linux-driver
family: driver-wrong-library
severity: error
for_each: environment
when: run.driver_needed and driver.host_library.kind == "wsl" and not driver.started and not driver.masked
expect: driver.library.kind not in ["real", "compat"]
message: A Linux driver is installed inside WSL2, and its libcuda wins over the one that Windows supplies.
evidence:
  - "loads: {driver.library.copy}"
  - "not loaded: {driver.host_library.copy}"
  - "cuInit: {driver.refusal}"
why: >-
  Under WSL2 the Windows driver is the only driver. The packages cuda, cuda-drivers and Ubuntu's
  nvidia-cuda-toolkit bring a Linux one; cuda-toolkit-X-Y does not.
source: NVIDIA's "CUDA on WSL User Guide"
symptoms: ['cuInit.{0,20}CUDA_ERROR_NO_DEVICE', no CUDA-capable device]
fix:
  - goal: drop_path
    when: not driver.library.copy.entry_shared
    variable: "{driver.library.copy.variable}"
    value: "{driver.library.copy.entry}"
  - {goal: add_path, when: driver.library.copy.via != "RPATH" and not driver.library.copy.preloaded, variable: LD_LIBRARY_PATH, value: "{driver.host_library.copy.folder}"}
  - {goal: manual, text: "Remove the package that `dpkg -S {driver.library.copy.path}` names, or the file, and run `sudo ldconfig`."}
examples:
  - {is: fail, given: {run.driver_needed: true, driver.host_library.kind: wsl, driver.library.kind: real}}
  - {is: skip, given: {run.driver_needed: true, driver.library.kind: wsl, driver.started: true}}
