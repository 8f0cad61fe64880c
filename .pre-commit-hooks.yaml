- id: typedtensor
  name: typedtensor check
  description: Reports tensor errors in scripts and notebooks, without running them.
  entry: typedtensor check
  language: python
  types_or: [python, jupyter]
  # In one run, an error that several files lead to is told once.
  require_serial: true
