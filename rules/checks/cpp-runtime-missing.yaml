id: cpp-runtime-missing
family: library-missing
severity: error
for_each: framework
when: present(framework.cpp_runtime)
expect: not framework.cpp_runtime.missing
message: "{framework} needs a current Visual C++ Redistributable: Windows finds no {framework.cpp_runtime.missing}."
evidence:
  - "needed by: {framework.cpp_runtime.needed_by}"
why: >-
  Python brings only a part of Microsoft's runtime, and an old Redistributable lacks the newer files. The error then names
  the DLL that needed the file, such as c10.dll, and never the one that is missing.
source: __init__.py and the imports of torch 2.5.1 and 2.16.0 for Windows; pytorch/pytorch issue 39734
symptoms:
  - 'WinError 126\].{0,120}\\(c10|fbgemm|shm|asmjit|torch_cpu|torch_python)\.dll'
  - Visual C\+\+ Redistributable is not installed
  - '(?i)(msvcp|vcruntime|vcomp)140\w*\.dll.{0,40}(not found|is missing|could not be found)'
caused_by: [damaged-package, package-shadowed, cpp-runtime-missing]
fix:
  - {goal: constrain, when: environment.kind == "conda", package: vc14_runtime, manager: conda, specifier: ">=14.44"}
  - {goal: manual, text: "Install Microsoft's Visual C++ Redistributable, from https://aka.ms/vs/17/release/vc_redist.x64.exe."}
examples:
  - {is: fail, given: {framework.cpp_runtime.missing: [msvcp140.dll]}}
  - {is: pass, given: {framework.cpp_runtime.needed_by: c10.dll}}
