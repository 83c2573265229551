id: lock-only
family: library-missing
severity: info
for_each: environment
when: run.lock and run.gpu_users
expect: not run.lock
message: >-
  A lock file does not show which libraries will load, or what a binary was compiled against. Those are unknown
  until `cudadoctor check` examines the installed environment.
why: A lock has names, versions and build strings. Most faults of libraries and variables need the files.
examples:
  - {is: fail, given: {run.lock: true, run.gpu_users: [torch]}}
  - {is: skip, given: {run.lock: false, run.gpu_users: [torch]}}
