id: dependency-missing
family: package-mismatch
severity: error
for_each: requirement
when: not present(requirement.source) and (present(requirement.severity) or framework.failed)
expect: present(requirement.installed)
message: "{framework} needs {requirement.name}, which is not installed."
why: The package was installed without its dependencies, or one of them was removed afterwards.
symptoms: ["No module named '(cuda|numba|llvmlite|jaxlib|torch)\\b"]
caused_by: [overwritten-package, package-shadowed]
fix:
  - {goal: constrain, package: "{requirement.name}", specifier: "{requirement.specifier}"}
examples:
  - {is: fail, given: {requirement.severity: error}}
  - {is: pass, given: {requirement.severity: error, requirement.installed.version: 1.0}}
