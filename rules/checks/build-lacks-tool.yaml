id: build-lacks-tool
family: compiler-missing
severity: error
for_each: build_file
when: file.supplier == "system"
expect: present(file.found) or toolchain.built
message: "{toolchain.title} cannot find {file.title} for {toolchain.activity}."
evidence:
  - "{file.name}: not found in {file.looked_in}"
why: nvcc leaves the code for the processor to the system's C++ compiler. Small images have none, and no Python.h.
symptoms: [Failed to preprocess host compiler properties]
source: for the address, README.md of woct0rdho/triton-windows
fix:
  - {goal: manual, text: "{system_advice}"}
  - goal: manual
    when: file.name == "cl.exe"
    text: >-
      Install Visual Studio's Build Tools, from https://aka.ms/vs/17/release/vs_BuildTools.exe, with the workload
      "Desktop development with C++".
  - goal: manual
    when: environment.platform == "win32" and file.name != "cl.exe"
    text: Copy the folders include and libs of a full Python {environment.python_version.series} beside this one's python.exe.
  - {goal: manual, when: environment.platform != "win32" and not system_advice, text: "Install {file.title} with the system's package manager."}
examples:
  - {is: fail, given: {file.supplier: system}}
  - {is: pass, given: {file.supplier: system, file.found.path: /f}}
