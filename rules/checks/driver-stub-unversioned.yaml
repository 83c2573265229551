id: driver-stub-unversioned
family: driver-wrong-library
severity: error
for_each: environment
when: present(driver.unversioned) and run.unversioned_driver_users
expect: driver.unversioned.kind != "stub"
message: "{run.unversioned_driver_users} opens libcuda.so first, and gets the toolkit's link-time stub."
evidence:
  - "loads: {driver.unversioned.copy}"
why: Most packages ask for libcuda.so.1, which a stubs folder lacks. Some, such as Numba, ask for libcuda.so before it.
symptoms: ['stub.?library', 'function "?cuInit"? (is )?not found']  # the second is cuda-bindings'
joins: [driver-stub]
fix:
  - goal: drop_path
    when: not driver.unversioned.copy.entry_shared
    variable: "{driver.unversioned.copy.variable}"
    value: "{driver.unversioned.copy.entry}"
  - {goal: manual, text: "Remove {driver.unversioned.copy.path}, or take its folder off the loader's path."}
examples:
  - {is: fail, given: {driver.unversioned.kind: stub, run.unversioned_driver_users: [numba]}}
  - {is: pass, given: {driver.unversioned.kind: real, run.unversioned_driver_users: [numba]}}
  - {is: skip, given: {driver.unversioned.kind: stub}}
