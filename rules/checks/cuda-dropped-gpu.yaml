id: cuda-dropped-gpu
family: gpu-unsupported
severity: error
for_each: framework
when: run.lock and present(framework.cuda) and not present(targets)
expect: not unserved_gpus
message: "{framework} is built for CUDA {framework.cuda.major}, which no longer supports {unserved_gpus}."
evidence:
  - "known from: {framework.build_evidence}"
why: A lock does not show a binary's GPU code. But no build has code for a GPU that its CUDA has dropped.
caused_by: [wrong-build, driver-too-old, gpu-unsupported]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {run.lock: true, framework.cuda: "13", unserved_gpus: [V100]}}
  - {is: skip, given: {run.lock: false, framework.cuda: "13", unserved_gpus: [V100]}}
