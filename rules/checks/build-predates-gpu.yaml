id: build-predates-gpu
family: gpu-unsupported
severity: error
for_each: framework
when: not present(targets)
expect: not later_gpus
message: "{framework} is older than any build with code for {later_gpus}."
evidence:
  - "known from: {framework.build_evidence}"
why: >-
  Its GPU code cannot be read, as from a list of versions. But no build has code for a generation of GPUs that came
  after its CUDA, and no compiler of that CUDA knows it.
symptoms:
  - no kernel image is available
  - with CUDA capability sm_\w+ is not compatible
caused_by: [wrong-build, gpu-unsupported]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {later_gpus: [RTX 5090]}}
  - {is: skip, given: {targets: sm_90, later_gpus: [RTX 5090]}}
