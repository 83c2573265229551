id: wsl-linux-driver-unversioned
family: driver-wrong-library
severity: error
for_each: environment
when: run.driver_needed and driver.library.kind == "wsl" and run.unversioned_driver_users
expect: driver.unversioned.kind not in ["real", "compat"]
message: "{run.unversioned_driver_users} opens libcuda.so first, and gets a Linux driver's, which sees no GPU under WSL2."
evidence:
  - "loads: {driver.unversioned.copy}"
  - "from Windows: {driver.library.copy}"
why: Packages that ask for libcuda.so.1 get the right library, so torch can work where Numba does not.
source: numba/numba#9032
symptoms: ['Call to cuInit results in CUDA_ERROR_NO_DEVICE']
fix:
  - goal: drop_path
    when: not driver.unversioned.copy.entry_shared
    variable: "{driver.unversioned.copy.variable}"
    value: "{driver.unversioned.copy.entry}"
  - {goal: add_path, when: driver.unversioned.copy.via != "RPATH" and not driver.unversioned.copy.preloaded, variable: LD_LIBRARY_PATH, value: "{driver.library.copy.folder}"}
  - {goal: manual, text: "Remove the package that `dpkg -S {driver.unversioned.copy.path}` names, or the file."}
examples:
  - {is: fail, given: {run.driver_needed: true, driver.library.kind: wsl, run.unversioned_driver_users: [numba], driver.unversioned.kind: real}}
  - {is: pass, given: {run.driver_needed: true, driver.library.kind: wsl, run.unversioned_driver_users: [numba], driver.unversioned.kind: wsl}}
