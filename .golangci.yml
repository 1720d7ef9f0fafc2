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
    staticcheck:
      # The quick fixes are matters of taste.
      checks: [all, -QF*]
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
