- id: untildone-check
  name: untildone check
  description: Run the contract's gate. Give --verify or --contract in `args`, or keep one contract file at the top.
  entry: untildone check --quiet
  language: system # in an environment of the hook's own, `python` in a verify command would be the wrong one
  pass_filenames: false
  always_run: true
