id: build-predates-gpu
family: gpu-unsupported
severity: error
for_each: framework
when: run.lock
expect: not later_gpus
message: "{framework} is older than any build with code for {later_gpus}."
evidence:
  - "build record: {framework.build_evidence}"
why: >-
  A list of versions does not show a binary's GPU code. But no build has code for a generation of GPUs that came after
  its CUDA, and no compiler of that CUDA knows it.
symptoms:
  - no kernel image is available
  - with CUDA capability sm_\w+ is not compatible
caused_by: [wrong-build, gpu-unsupported]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {run.lock: true, later_gpus: [RTX 5090]}}
  - {is: skip, given: {run.lock: false, later_gpus: [RTX 5090]}}
