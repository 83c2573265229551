id: cudnn-dropped-gpu
family: gpu-unsupported
severity: error
for_each: gpu
when: >-
  run.lock and present(packages["nvidia-cudnn-cu12"]) and gpu.capability < "7.5"
  and ("torch" in run.cuda_users or "jax" in run.cuda_users or "tensorflow" in run.cuda_users)
expect: packages["nvidia-cudnn-cu12"] < "9.11"
message: nvidia-cudnn-cu12 {packages["nvidia-cudnn-cu12"]} holds no code for {gpu}.
why: cuDNN 9.11 dropped Maxwell, Pascal and Volta. In a lock, only the version shows that.
fix:
  - {goal: constrain, package: nvidia-cudnn-cu12, specifier: ">=9,<9.11"}
examples:
  - {is: fail, given: {run.lock: true, run.cuda_users: [jax], gpu.capability: "7.0", packages.nvidia-cudnn-cu12: "9.11.0"}}
  - {is: pass, given: {run.lock: true, run.cuda_users: [jax], gpu.capability: "7.0", packages.nvidia-cudnn-cu12: "9.10.2"}}
