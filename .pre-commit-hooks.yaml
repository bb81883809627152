# Both hooks see every changed file and pick the specs that it affects. They run on every commit, since git does not
# report a deleted include to them, and are verbose, since pre-commit hides the warnings of a hook that passes.
- id: datalint
  name: datalint (declarations)
  description: Lint datalint specs for leakage, without reading any data.
  entry: datalint check --no-data --changed
  language: python
  always_run: true
  require_serial: true
  verbose: true

- id: datalint-data
  name: datalint (data)
  description: Lint datalint specs for leakage, and hold their data to them.
  entry: datalint check --changed
  language: python
  always_run: true
  require_serial: true
  verbose: true
