id: library-unreachable
family: library-unreachable
severity: error
for_each: need
when: not need.dead_end and present(need.resolved)
expect: not need.unreachable
message: "{framework} cannot reach {need.title}: installed, but not where it looks."
evidence:
  - "{need.name}: is {need.unreachable}"
  - "looked in: {need.looked_in}"
why: >-
  NVIDIA's wheels put libraries in folders that no loader searches by itself. Some packages look there,
  and others leave it to the loader's path.
symptoms:
  - 'DLL load failed while importing (cu|nvrtc)'
  - '\b(cu|nvrtc)\w+\.dll.{0,40}(not found|cannot be loaded|one of its dependencies)'
  - lib(?!cuda\.so|nvidia-|cu(rl|rses|ps))(cu|nv|nccl)[\w.-]*\.so[.\d]*["':]* (cannot open|is not found|not found)
  - (Could not|Unable to) load .{0,40}\blib(cudnn|cublas)
  - libNVVM cannot be found
  - Missing libdevice
  - Cannot dlopen some GPU libraries
caused_by: [overwritten-package, addon-other-cuda, package-shadowed]
fix:
  - goal: add_path
    when: (not need.compiles or need.component == "nvrtc") and not (spec.ignores_wheels and need.unreachable.owner)
    variable: "{need.path_variable}"
    value: "{need.unreachable.folder}"
  - goal: prefer_own
    when: not need.path_variable and (not need.compiles or need.component == "nvrtc") and not (spec.ignores_wheels and need.unreachable.owner)
    of: framework
    value: "{need.name}"
  - {goal: provide, of: framework, component: "{need.component}", when: spec.ignores_wheels and present(need.unreachable.owner)}
  - goal: set_variable
    when: need.compiles and need.component != "nvrtc" and not (spec.ignores_wheels and need.unreachable.owner)
    variable: "{need.root_variable}"
    value: "{need.unreachable.root}"
  - goal: manual
    when: environment.platform == "win32"
    text: Python ignores PATH for DLLs. Before the import, call os.add_dll_directory(r"{need.unreachable.folder}").
examples:
  - {is: fail, given: {need.unreachable.path: /env/nvidia/cublas/lib/libcublas.so.12}}
  - {is: pass, given: {need.resolved: true}}
