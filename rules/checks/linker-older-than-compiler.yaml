id: linker-older-than-compiler
family: library-mismatch
severity: error
for_each: framework
when: framework.compiler == "nvvm" and present(found.nvvm) and present(found.nvjitlink)
expect: found.nvjitlink.version.series >= found.nvvm.version.series
message: "{framework} compiles with NVVM {found.nvvm.version.series}, whose output nvJitLink {found.nvjitlink.version.series} cannot link."
evidence:
  - "NVVM: {found.nvvm}"
  - "nvJitLink: {found.nvjitlink}"
why: nvJitLink must be at least as new as whatever it links.
symptoms: ['Unsupported \.version', 'nvJitLink(Error| returned)', 'NVJITLINK_ERROR', 'ERROR_(PTX|NVVM)_COMPILE', newer than toolkit]
caused_by: [damaged-package, package-conflict, library-too-old]
fix:
  - goal: constrain
    when: found.nvjitlink.cuda_major == found.nvvm.cuda_major and not found.nvjitlink.owner.pinned
    package: "{found.nvjitlink.owner}"
    specifier: ">={found.nvvm.version.series},=={found.nvvm.cuda_major}.*"
  - goal: constrain
    when: found.nvjitlink.cuda_major == found.nvvm.cuda_major and found.nvjitlink.owner.pinned
    package: "{found.nvvm.owner}"
    specifier: "=={found.nvjitlink.version.series}.*"
  - {goal: provide, of: framework, component: nvjitlink, when: not found.nvjitlink.owner or found.nvjitlink.cuda_major != found.nvvm.cuda_major}
examples:
  - {is: fail, given: {framework.compiler: nvvm, found.nvvm.version: 12.9.86, found.nvjitlink.version: 12.4.127}}
  - {is: pass, given: {framework.compiler: nvvm, found.nvvm.version: 13.2.86, found.nvjitlink.version: 13.5.79}}
