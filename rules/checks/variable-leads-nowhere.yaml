id: variable-leads-nowhere
family: compiler-missing
severity: error
for_each: need
when: present(need.dead_end) and (need.kind != "library" or present(need.component))
expect: need.dead_end.exists and need.severity != "error" and not need.elsewhere
message: '{need.dead_end.variable}="{need.dead_end.value}" keeps {framework} from finding {need.title}.'
evidence:
  - "needed for: {need.purpose}"
  - "could use: {need.elsewhere}"
why: The variable is trusted without a look, so a stale value ends the search before any toolkit that would do.
symptoms:
  - No such file or directory:? '?\S*/(bin/nvcc|libdevice/libdevice)
  - /bin/nvcc:? (not found|No such file)
  - CUDA_HOME environment variable is not set
  - libNVVM cannot be found
  - (Missing|Can't find) libdevice
caused_by: [damaged-package]
fix:
  - {goal: set_variable, variable: "{need.dead_end.variable}", value: "{need.elsewhere.root}"}
  - {goal: unset_variable, variable: "{need.dead_end.variable}", when: not need.elsewhere.root and not need.dead_end.exists}
  - {goal: provide, of: framework, component: "{need.component}", when: not need.elsewhere.root and need.severity == "error" and need.kind != "tool"}
examples:
  - {is: fail, given: {need.dead_end.exists: false, need.severity: warning}}
  - {is: fail, given: {need.dead_end.exists: true, need.severity: error}}
  - {is: pass, given: {need.dead_end.exists: true, need.severity: warning}}
