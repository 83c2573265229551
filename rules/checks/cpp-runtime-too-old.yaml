id: cpp-runtime-too-old
family: system-too-old
severity: error
for_each: framework
when: present(framework.cpp_runtime.found.version)
expect: not present(framework.cpp_runtime.shortfall)
message: "{framework} was built with MSVC {framework.cpp_runtime.shortfall.built_with}, and cannot run on the Visual C++ runtime {framework.cpp_runtime.found.version.series} that it gets."
evidence:
  - "loads: {framework.cpp_runtime.found}"
  - "too old for: {framework.cpp_runtime.shortfall.needed_by}"
  - "lacks: {framework.cpp_runtime.shortfall.symbol}"
  - "would do: {framework.cpp_runtime.better}"
why: >-
  Since MSVC 14.40 a mutex is made without the runtime, and an old msvcp140.dll crashes when it locks one: at the import, or
  later and without a word. A copy beside python.exe wins over Windows' own, so a new Redistributable may change nothing.
source: microsoft/onnxruntime pull request 21005; pytorch/pytorch issue 169429; README.md of woct0rdho/triton-windows
symptoms:
  - WinError (1114|998)\b
  - DLL load failed.{0,80}(initialization routine failed|(Invalid|No) access to memory location)
  - DLL load failed while importing libtriton
caused_by: [damaged-package, package-shadowed, cpp-runtime-too-old]
fix:
  - goal: constrain
    when: framework.cpp_runtime.found.owner.manager == "conda"
    package: vc14_runtime
    manager: conda
    specifier: ">={framework.cpp_runtime.shortfall.built_with}"
  - {goal: newer_runtime, of: framework}
  - goal: manual
    when: not framework.cpp_runtime.better
    text: Install Microsoft's newest Visual C++ Redistributable, from https://aka.ms/vs/17/release/vc_redist.x64.exe.
  - goal: manual
    when: framework.cpp_runtime.found.via != "system"
    text: "Rename {framework.cpp_runtime.found.path}, so that Windows' own copy loads."
examples:
  - {is: fail, given: {framework.cpp_runtime.found.version: "14.29", framework.cpp_runtime.shortfall.built_with: "14.42"}}
  - {is: pass, given: {framework.cpp_runtime.found.version: "14.44"}}
  - {is: skip, given: {framework.cpp_runtime.found.path: msvcp140.dll}}
