id: address-space-capped
family: host-limit
severity: error
for_each: environment
when: present(host.address_space) and (run.cuda_users or run.gpu_expected)
expect: not host.address_space.refused
message: A process may map only {host.address_space.limit_mib} MiB here (ulimit -v), and CUDA needs more address space.
evidence:
  - "failed under it: {host.address_space.refused}"
  - "Slurm job: {host.cluster.job}"
why: >-
  The cap counts what a process reserves, not what it uses. CUDA's libraries map several GiB, and the driver
  reserves more. So it reports "out of memory" on an empty GPU.
source: >-
  docs.nvidia.com/deploy/topics/topic_5_4.html; github.com/NVIDIA/cuda-python/issues/2381; limits.conf(5);
  torch 2.16, whose import fails under a cap of 2.4 GiB
symptoms:
  - failed to map segment from shared object(?!.{0,4}Operation not permitted)
  - cannot map zero-fill pages
  - 'cuInit.{0,40}OUT_OF_MEMORY'
  - 'cudaGetDeviceCount\(\).{0,160}Error 2: out of memory'
  - 'lib(cu|nv|nccl|torch)\S*: .{0,40}Cannot allocate memory'
fix:
  - {goal: manual, when: host.address_space.can_be_lifted, text: "Run `ulimit -v unlimited` before the program."}
  - goal: manual
    when: not host.address_space.can_be_lifted
    text: >-
      The cap is a hard limit, so take it away where it is set: a `ulimit -v` in a start-up or job script, an `as`
      line in /etc/security/limits.conf, or the scheduler's limit on virtual memory (Slurm: VSizeFactor).
examples:
  - {is: fail, given: {run.gpu_expected: true, host.address_space.limit_mib: 4096, host.address_space.refused: [cuInit]}}
  - {is: pass, given: {run.gpu_expected: true, host.address_space.limit_mib: 4096}}
  - {is: skip, given: {run.gpu_expected: true}}
