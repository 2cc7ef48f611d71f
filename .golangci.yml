version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [optimiser]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
