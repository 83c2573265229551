id: compiler-missing
family: compiler-missing
severity: error
for_each: need
when: need.compiles and not need.unreachable and not need.dead_end
expect: need.resolved
message: "{framework} cannot find {need.title}."
evidence:
  - "{need.name}: not found; needed for {need.purpose}"
  - "only in another major: {need.other_majors}"
  - "used by: {framework.used_by}"
  - "looked in: {need.looked_in}"
why: >-
  This package compiles its kernels as it runs. Its import succeeds without the compiler's parts, and the
  first kernel fails.
symptoms:
  - 'Failure finding "known (nvrtc|nvvm)'
  - '\bnvcc\W{0,3}((command )?not found|is not recognized|was not found|No such file)'
  - '(No such file or directory|(cannot|could not|unable to) find)\W{1,4}(nvcc|ptxas)\b'
  - 'fatal error: (cuda\w*|crt/\w+|cublas\w*|cusparse|cudnn|nv/target|cuda/std/\w+)(\.h)?: No such file'
  - 'cannot find -lcuda'
  - '(nvrtc|nvvm)[\w-]*\.dll.{0,40}(not found|cannot be loaded|could not find)|(failed to open|could not find module) \W?(nvrtc|nvvm)'
  - 'Could not find `?nvcc|No CUDA toolset found|No CMAKE_CUDA_COMPILER'
  - lib(nvrtc|nvvm)[\w.-]*\.so[.\d]*["':]* (cannot open|not found)
  - (Failure finding|failed to (load|open)) "?lib(nvrtc|nvvm)
  - libNVVM cannot be found
  - (Missing|Can't find|Could not find|Cannot find) .{0,20}libdevice
  - libdevice (not found|file)
  - No such file or directory:? '?\S*/libdevice/libdevice
  - (cannot|could not) open source file
  - Failed to find CUDA headers
  - Failed to auto-detect CUDA root
  - 'Python\.h: No such file|include file .Python\.h. not found'
  - Failed to find C compiler
  - (Couldn't|Could not) (invoke|find a suitable version of) ptxas
  - No PTX compilation provider is available
  - No supported GPU compute capabilities found
caused_by: [damaged-package, overwritten-package, package-shadowed]
joins: [library-other-major, library-missing]
fix:
  - {goal: provide, of: framework, component: "{need.component}"}
  - {goal: manual, text: "{system_advice}"}
  - {goal: manual, when: environment.platform != "win32" and not system_advice, text: "Install {need.title} with the system's package manager."}
  - goal: manual
    when: environment.platform == "win32" and present(need.root_variable)
    text: Install the CUDA toolkit that {framework} was built for, and have {need.root_variable} name it.
  - goal: manual
    when: environment.platform == "win32" and need.name == "Python.h"
    text: >-
      Copy the folders include and libs of a full Python {environment.python_version.series} so that
      {environment.include} holds Python.h, with libs beside it.
examples:
  - {is: fail, given: {need.compiles: true, need.name: libnvrtc.so.12}}
  - {is: pass, given: {need.compiles: true, need.found.path: /f}}
  - {is: unknown, given: {need.compiles: true, need.doubt: the loader gave no trace}}
