version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - nilerr
    - unconvert
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [taht] # Tahiti's time zone
    staticcheck:
      # The default set, less the quick fixes, which are matters of taste.
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
