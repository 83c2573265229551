id: compiler-newer-than-driver
family: driver-too-old
severity: error
for_each: framework
when: present(ptx) and present(driver.cuda)
expect: ptx.ptx <= run.driver_ptx
message: "{framework} hands the driver PTX from CUDA {ptx.cuda}, but the driver stops at CUDA {driver.cuda}."
evidence:
  - "PTX: version {ptx.ptx} from {framework.ptx_from}; the driver reads {run.driver_ptx}"
  - "CUPY_COMPILE_WITH_PTX: {variables.CUPY_COMPILE_WITH_PTX}"
why: A newer minor release runs on an older driver only where its code arrives as a cubin. PTX does not.
symptoms: ['UNSUPPORTED_?PTX_?VERSION', PTX was compiled with an unsupported toolchain, 'Unsupported \.version']
caused_by: [driver-too-old, driver-wrong-library]
fix:
  - {goal: unset_variable, variable: "{spec.ptx_when}"}
  - {goal: provide, of: framework, component: nvvm, when: spec.ignores_wheels and not found.nvvm.owner}
  - {goal: manual, text: "Upgrade the host's driver to {ptx.driver} or newer, or use the compiler of CUDA {driver.cuda}."}
examples:
  - {is: fail, given: {ptx.ptx: "8.8", run.driver_ptx: "8.2", driver.cuda: "12.2"}}
  - {is: pass, given: {ptx.ptx: "8.5", run.driver_ptx: "8.5", driver.cuda: "12.5"}}
