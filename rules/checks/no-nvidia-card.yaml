id: no-nvidia-card
family: driver-not-ready
severity: error
for_each: environment
# A virtual machine can be lent a GPU that is not on its bus, and then the driver starts.
when: run.driver_needed and host.system == "Windows" and not driver.started and not host.amd_only
expect: not host.only_other_cards or driver.nvml.gpus
message: Windows sees no NVIDIA graphics card in this machine, and CUDA runs on no other.
evidence:
  - "Device Manager: {host.cards}"
  - "needed by: {run.cuda_users}"
why: No driver and no package can change that. A laptop's saving mode can turn its NVIDIA GPU off, and then Windows does not list it.
fix:
  - goal: manual
    when: present(driver.library)
    text: NVIDIA's driver is installed. On a laptop, leave the mode that turns the GPU off; else see that the card has power.
  - {goal: manual, text: "Run the program on the CPU, or use a build for this card. If the GPU is elsewhere, add --build."}
examples:
  - {is: fail, given: {run.driver_needed: true, host.system: Windows, host.only_other_cards: true}}
  - {is: pass, given: {run.driver_needed: true, host.system: Windows}}
  - {is: skip, given: {run.driver_needed: true, host.system: Windows, host.only_other_cards: true, driver.started: true}}
