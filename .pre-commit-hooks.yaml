- id: cudadoctor-lock
  name: cudadoctor
  description: Judge a lock file against the driver and GPU that it is meant for.
  language: python
  entry: cudadoctor check
  args: [--lock, uv.lock]
  pass_filenames: false
  # pyproject.toml may hold the target.
  files: (\.lock|(^|/)(pylock[^/]*|pyproject)\.toml|requirements[^/]*\.txt|environment[^/]*\.ya?ml)$
