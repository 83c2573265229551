id: library-split
family: library-shadowed
severity: error
for_each: split
# Where a version cannot be read, a part that has displaced the environment's own is still of another release.
expect: >-
  split.own.found.folder == split.other.found.folder
  or (split.own_release == split.other_release and (split.versions_known or not split.other.displaced))
message: "{framework} loads the parts of {split.title} from two different releases."
evidence:
  - "{split.own.name}: {split.own.found}"
  - "{split.other.name}: {split.other.found}"
why: The parts of one library check each other's version or share private symbols. The import may still pass.
symptoms:
  - SUBLIBRARY_(VERSION_MISMATCH|LOADING_FAILED)
  - CUBLAS_STATUS_(NOT_INITIALIZED|INVALID_VALUE|NOT_SUPPORTED)
  - 'undefined symbol: (\w*cublasLt|_ZN\d+cudnn|cudnn)'
caused_by: [package-conflict, damaged-package]
joins: [library-shadowed]
fix:
  - {goal: prefer_own, of: framework, value: "{split.other.name}"}
  - {goal: manual, text: "Remove one of the two copies of {split.title}."}
examples:
  - {is: fail, given: {split.own.found.path: /a/libcudnn.so.9, split.other.found.path: /b/libcudnn_ops.so.9,
                       split.own.found.version: 9.1.0.70, split.other.found.version: 9.8.0}}
  - {is: pass, given: {split.own.found.path: /a/libcudnn.so.9, split.other.found.path: /b/libcudnn_ops.so.9,
                       split.own.found.version: 9.1.0.70, split.other.found.version: 9.1.0}}
  - {is: pass, given: {split.own.found.path: /a/libcudnn.so.9, split.other.found.path: /a/libcudnn_ops.so.9}}
  - {is: fail, given: {split.own.found.path: /a/libcudnn.so.9, split.other.found.path: /b/libcudnn_ops.so.9, split.other.displaced: true}}
  - {is: unknown, given: {split.own.found.path: /a/libcudnn.so.9, split.other.found.path: /b/libcudnn_ops.so.9}}
