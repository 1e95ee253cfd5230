- id: cudnn-compat
  name: cudnn-compat scan
  description: Find what cuDNN 9 breaks
  entry: cudnn-compat scan
  language: python
  # The whole tree, since a change to one header can break the files that include it.
  pass_filenames: false
  always_run: true
