id: local-file-hides-package
family: library-shadowed
severity: error
for_each: hidden
when: not hidden.hider
expect: not hidden.path
message: "{hidden.path} hides {hidden.package} from any Python that is started in this folder."
evidence:
  - "needed by: {hidden.needed_by}"
  - "installed in: {hidden.package.location}"
why: Python looks beside the script, or in the current folder, before it looks at installed packages.
symptoms: ['partially initialized module ''(torch|cupy|numba|jax|triton|tensorflow|cuda)''', '''(torch|cupy|numba|jax|triton|cuda)'' is not a package']
fix:
  - {goal: manual, text: "Rename {hidden.path}, or start Python in another folder."}
examples:
  - {is: fail, given: {hidden.path: /project/numba.py}}
  - {is: pass, given: {}}
