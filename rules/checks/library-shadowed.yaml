id: library-shadowed
family: library-shadowed
severity: error
for_each: unbound
when: unbound.supplier in ["cuda", "system", "library"]
expect: not unbound.better
message: "{framework} loads another {unbound.library} than the environment's own, and it lacks a symbol."
evidence:
  - "loads: {unbound.provider}"
  - "lacks: {unbound.examples}, for {unbound.requester.name}"
  - "not loaded: {unbound.better}"
why: >-
  Most of NVIDIA's wheels use RUNPATH, which LD_LIBRARY_PATH beats. Reinstalling does nothing, since the
  installed copy is not the one that loads.
symptoms:
  - 'symbol \w*(cublas|cudnn|cusparse|cusolver|nvJitLink|nccl)\w*,? version \S+ not defined'
  - 'version `lib(cu|nv)\S+ not found'
  - 'undefined symbol: (_*nvJitLink|_*cu(blas|dnn|sparse|solver|fft|rand|da[A-Z]|pti)|_ZN\d+cudnn|p?nccl|nvrtc|nvshmem)'
  - Unable to load (cuSPARSE|cuBLAS|cuSOLVER|cuDNN|cuFFT|cuPTI)
caused_by: [package-conflict, damaged-package, package-shadowed]
fix:
  - {goal: prefer_own, of: framework, value: "{unbound.library}"}
  - {goal: drop_path, when: unbound.provider.preloaded, variable: "{unbound.provider.variable}", value: "{unbound.provider.entry}"}
  - {goal: add_path, when: unbound.supplier != "cuda" and not unbound.provider.preloaded, variable: LD_LIBRARY_PATH, value: "{unbound.better.folder}"}
  - goal: remove
    when: unbound.supplier != "library" and unbound.provider.via != "the user site" and not unbound.provider.variable and unbound.provider.cuda_major not in run.cuda_majors
    package: "{unbound.provider.owner}"
  - {goal: manual, text: "Remove or upgrade {unbound.provider}, so that {unbound.better.path} loads."}
examples:
  - {is: fail, given: {unbound.supplier: cuda, unbound.better.path: /env/libnvJitLink.so.12}}
  - {is: pass, given: {unbound.supplier: cuda}}
