id: uncompiled-package
family: wrong-build
severity: error
for_each: framework
when: not run.lock
expect: not framework.uncompiled
message: "{framework} was installed without its compiled extension."
evidence:
  - "installed in: {framework.package.location}, with no binary at all"
why: A build that finds no compiler or no GPU often leaves its extension out, and still succeeds.
symptoms: ['No module named ''[\w.]*(_C|_ext|_cuda)''', 'Failed to load custom C\+\+ ops']
caused_by: [package-shadowed, overwritten-package, cpu-build, addon-cpu-build]
fix:
  - goal: manual
    text: Install a wheel of {framework.name} that has its extension, or build it again where nvcc is found.
examples:
  - {is: fail, given: {framework.uncompiled: true}}
  - {is: pass, given: {framework.uncompiled: false}}
