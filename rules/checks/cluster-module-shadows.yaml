id: cluster-module-shadows
family: library-shadowed
severity: info
for_each: need
when: host.environment_modules and need.kind == "library" and need.displaced and need.found.variable == "LD_LIBRARY_PATH"
expect: need.found.version >= need.own_version
message: With {host.environment_modules} loaded, {framework} gets an older {need.title} than the environment's own.
evidence:
  - "loaded module: {host.environment_modules}; the wheels bring their own CUDA, so `module unload` it"
why: A CUDA module puts its libraries on LD_LIBRARY_PATH, which beats most wheels' own search.
joins: [library-shadowed, older-library-wins, library-split, library-displaced]
examples:
  - {is: fail, given: {host.environment_modules: [cuda/12.1], need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.found.version: 12.1, need.installed.version: 12.4.127}}
  - {is: pass, given: {host.environment_modules: [cuda/12.1], need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.found.version: 12.4, need.installed.version: 12.4.127}}
  - {is: unknown, given: {host.environment_modules: [cuda/12.1], need.kind: library, need.displaced: true, need.found.variable: LD_LIBRARY_PATH, need.installed.version: 12.4.127}}
