id: majors-share-a-folder
family: package-conflict
severity: error
for_each: overlap
when: overlap.overwritten
expect: not overlap.intruder_needed_by
message: "{newer} (CUDA {newer.cuda.major}) and {older} (CUDA {older.cuda.major}) need different builds of the same files."
evidence:
  - "{overlap.intruder}: overwrites {overlap.wanted}, which {overlap.needed_by} needs"
why: The CUDA 12 and 13 wheels of cuDNN, NCCL and NVSHMEM write one folder, so only one major can be installed.
symptoms: ['undefined symbol: (p?nccl|cudnn|nvshmem)', cuDNN version incompatibility, Loaded runtime CuDNN library]
fix:
  - {goal: use_build, of: newer, cuda_major: older.cuda.major}
  - {goal: manual, text: "{newer.name} and {older.name} cannot share an environment: give each its own."}
examples:
  - {is: fail, given: {overlap.overwritten: true, overlap.intruder_needed_by: [tensorflow]}}
  - {is: pass, given: {overlap.overwritten: true}}
