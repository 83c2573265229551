id: no-cuda-build
family: wrong-build
severity: error
for_each: framework
when: present(framework.other_build) and not driver.amd_only and not host.amd_only
expect: not present(framework.other_build)
message: "{framework} has no CUDA: it is built for {framework.other_build.built_for}."
evidence:
  - "{framework.other_build.evidence}"
  - "conda build: {framework.package.build}"
why: >-
  Many packages have CUDA only in a build of its own. Another back end, such as OpenCL or Vulkan, can reach an
  NVIDIA GPU too, but not where a program asks for CUDA. A package is judged if `--for` names it. One that
  is built for the CPU alone is also judged where nothing else in the environment could use the GPU.
symptoms:
  - 'not (compiled|built) with (support for )?(CUDA|GPU)'
  - (compiled|built) without (CUDA|GPU)
  - CUDA.{0,30} not enabled in this build
caused_by: [damaged-package, overwritten-package, package-shadowed]
fix:
  - {goal: use_build, of: framework, when: framework.package.manager == "conda"}
  - goal: manual
    text: Get a CUDA build of {framework.name} if its makers offer one, or compile it from source with CUDA turned on.
examples:
  - {is: fail, given: {framework.other_build.built_for: OpenCL}}
  - {is: skip, given: {framework.backend: cuda}}
