id: dependency-mismatch
family: package-mismatch
severity: error
for_each: requirement
when: >-
  requirement.name != parent.package.name and present(requirement.installed) and not present(requirement.source)
  and (present(requirement.severity) or framework.failed)
expect: requirement.met
message: "{framework} needs {requirement.name}{requirement.specifier}, but gets {requirement.installed}."
evidence:
  - "because: {requirement.reason}"
  - "written over: {requirement.installed.overwrote}, which is still on record"
  - "fails with it: {framework.breaks}"
why: >-
  A Python dependency moved under the package. Most declared bounds can be broken without harm, so only the
  ones that are known to matter count, unless the package's test fails.
symptoms:
  - cannot import name '\w+' from '(cuda|numba|jaxlib|numpy)
  - module '(numpy|jaxlib|cuda)[\w.]*' has no attribute
  - Numba (needs|requires) (NumPy|at least version)
  - compiled using NumPy 1\.x
  - numpy\.(core\.multiarray failed|dtype size changed)
  - jaxlib (is )?version .* (is newer than|but this version of jax requires)
  - plugin .* is not compatible with the installed jaxlib
caused_by: [package-shadowed, dependency-shadowed, overwritten-package]
fix:
  - {goal: constrain, of: framework, package: "{requirement.installed}", specifier: "{requirement.specifier}"}
examples:
  - {is: fail, given: {requirement.name: numpy, requirement.installed.version: 2.5.5, requirement.severity: error, requirement.met: false}}
  - {is: pass, given: {requirement.name: numpy, requirement.installed.version: 2.4.6, requirement.severity: error, requirement.met: true}}
  - {is: skip, given: {requirement.name: fsspec, requirement.installed.version: 1.0, requirement.met: false}}
