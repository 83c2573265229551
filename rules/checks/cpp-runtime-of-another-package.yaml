id: cpp-runtime-of-another-package
family: library-shadowed
severity: warning
for_each: framework
when: present(framework.cpp_runtime.found) and not present(framework.cpp_runtime.shortfall)
expect: not present(framework.cpp_runtime.rival)
message: "{framework} fails if {framework.cpp_runtime.rival.module} is imported first, since it then gets that one's Visual C++ runtime {framework.cpp_runtime.rival.copy.version.series}."
evidence:
  - "old copy: {framework.cpp_runtime.rival.copy}"
  - "too old for: {framework.cpp_runtime.rival.needed_by}, which was built with MSVC {framework.cpp_runtime.rival.built_with}"
  - "would do: {framework.cpp_runtime.found}"
why: A process holds one msvcp140.dll, and the first that is loaded serves every package.
source: explosion/spaCy issue 13894; the wheel of PyQt5-Qt5 for Windows
symptoms: [WinError 1114\b, 'DLL load failed.{0,80}initialization routine failed']
caused_by: [cpp-runtime-of-another-package]
fix:
  - {goal: newer_runtime, of: framework}
  - {goal: manual, text: "Import {framework.module} before {framework.cpp_runtime.rival.module}."}
examples:
  - {is: fail, given: {framework.cpp_runtime.found.path: a, framework.cpp_runtime.rival.module: PyQt5}}
  - {is: pass, given: {framework.cpp_runtime.found.path: a}}
