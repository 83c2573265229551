id: gpu-stopped-by-windows
family: driver-not-ready
severity: error
for_each: environment
# Without NVIDIA's driver, any code but 22 only says that the driver is missing.
when: run.driver_needed and host.system == "Windows" and not driver.started and (present(driver.library) or host.card_problem == 22)
expect: not present(host.card_problem)
message: "Windows has not started the NVIDIA card: Device Manager marks it with code {host.card_problem}."
evidence:
  - "Device Manager: {host.nvidia_cards}"
why: The card is disabled, or its driver has failed. No package change helps.
source: the CM_PROB constants of cfg.h; Microsoft's page on CM_Get_DevNode_Status
fix:
  - {goal: manual, when: host.card_problem == 22, text: "The card is disabled. Enable it in Device Manager, under Display adapters."}
  - {goal: manual, when: host.card_problem != 22, text: "Restart Windows. If the code stays, reinstall NVIDIA's driver from nvidia.com/drivers."}
examples:
  - {is: fail, given: {run.driver_needed: true, host.system: Windows, host.card_problem: 22}}
  - {is: fail, given: {run.driver_needed: true, host.system: Windows, host.card_problem: 43, driver.library.kind: real}}
  - {is: skip, given: {run.driver_needed: true, host.system: Windows, host.card_problem: 28}}
  - {is: pass, given: {run.driver_needed: true, host.system: Windows, driver.library.kind: real}}
