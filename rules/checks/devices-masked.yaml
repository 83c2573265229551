id: devices-masked
family: gpu-hidden
severity: error
for_each: environment
when: (run.driver_needed or (run.build and len(run.cuda_users) > 0)) and present(driver.mask)
expect: not driver.masked and (not run.build or len(driver.mask.visible) > 0)
message: CUDA_VISIBLE_DEVICES="{variables.CUDA_VISIBLE_DEVICES}" hides every GPU.
evidence:
  - "the list: {driver.mask.fault}"
  - "cuInit: {driver.refusal}"
  - "NVML sees: {driver.nvml.gpus}"
  - "Slurm job: {host.cluster.job}"
why: The driver takes the list up to its first bad entry. A user or a scheduler may mean it, so it is never changed.
symptoms: [no CUDA-capable device, 'NO_?DEVICE', No CUDA GPUs are available, 'cudaGetDeviceCount.{0,200}Error 101']
caused_by: [driver-stub]
source: nvidia-smi(1); sbatch(1)
fix:
  - {goal: manual, text: "Unset CUDA_VISIBLE_DEVICES, or set it to an index or a UUID that `nvidia-smi -L` shows."}
  - {goal: manual, when: host.cluster.job and not host.cluster.job_has_gpus, text: "This job has no GPU: ask for one with `--gpus=1`."}
  - {goal: manual, when: host.cluster.job_has_gpus, text: "Slurm sets the variable for the job, so the job's script should leave it alone."}
examples:
  - {is: fail, given: {run.driver_needed: true, driver.mask.fault: it is empty, driver.masked: true}}
  - {is: pass, given: {run.driver_needed: true, driver.mask.visible: ["0"], driver.masked: false}}
  - {is: fail, given: {run.build: true, run.cuda_users: [torch], driver.mask.fault: it is empty}}
  - {is: skip, given: {run.driver_needed: true, driver.init_error: 100}}
