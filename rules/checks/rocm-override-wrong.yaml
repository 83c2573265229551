id: rocm-override-wrong
family: gpu-hidden
severity: error
for_each: framework
when: framework.backend == "rocm" and not run.build and host.rocm.targets and variables.HSA_OVERRIDE_GFX_VERSION
expect: host.rocm.override_generation in host.rocm.generations
message: HSA_OVERRIDE_GFX_VERSION={variables.HSA_OVERRIDE_GFX_VERSION} does not fit the {host.rocm.targets} that is here.
evidence:
  - "makes ROCm load code for: {host.rocm.override}"
why: >-
  The variable makes every GPU pass for the target that it names, as major.minor.stepping. That works at best
  within one generation, so a value that was copied from another machine crashes or hangs the GPU.
symptoms: ['HSA_STATUS_ERROR_(INVALID_ISA|ILLEGAL_INSTRUCTION)', 'HSA_OVERRIDE_GFX_VERSION.{0,30}invalid']
fix:
  - {goal: manual, text: "Unset HSA_OVERRIDE_GFX_VERSION, and take it out of the profile or image that sets it."}
examples:
  - {is: fail, given: {framework.backend: rocm, host.rocm.targets: [gfx1031], variables.HSA_OVERRIDE_GFX_VERSION: 11.0.0,
                       host.rocm.override: gfx1100}}
  - {is: pass, given: {framework.backend: rocm, host.rocm.targets: [gfx1031], variables.HSA_OVERRIDE_GFX_VERSION: 10.3.0,
                       host.rocm.override: gfx1030}}
