id: library-unloadable
family: library-shadowed
severity: error
for_each: need
when: present(need.found)
expect: not need.load_error
message: The {need.name} that {framework} finds first cannot be loaded.
evidence:
  - "{need.found}: {need.load_error}"
  - "not loaded: {need.installed}"
why: The loader stops at the first file of the right name, even if it is empty or cut short.
symptoms: ['lib(cu|nv|nccl)\S+: (cannot read file data)', 'crashed \(Bus error']
caused_by: [damaged-package, address-space-capped]
fix:
  - {goal: reinstall, package: "{need.found.owner}"}
  - {goal: prefer_own, of: framework, value: "{need.name}"}
  - {goal: manual, text: "Replace or remove {need.found.path}."}
examples:
  - {is: fail, given: {need.found.path: /opt/libcublas.so.12, need.load_error: file too short}}
  - {is: pass, given: {need.found.path: /opt/libcublas.so.12}}
