version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilnesserr, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    misspell: {locale: UK, mode: restricted, ignore-rules: [mosquitto]}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # Imports point only downwards. Steps and connectors know nothing of state, the engine or each other.
    depguard:
      rules:
        record:
          list-mode: lax
          files: ["**/internal/record/**", "!$test"]
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        collector-cpu-disk:
          list-mode: lax
          files: ["**/internal/collector/**", "**/internal/cpu/**", "**/internal/disk/**", "!$test"]
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        storage:
          list-mode: lax
          files: ["**/internal/storage/*.go", "**/internal/storage/local/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/storage$
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        component:
          list-mode: lax
          files: ["**/internal/component/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/storage$
            - github.com/weir-stream/weir/internal/storage/local
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        journal:
          list-mode: lax
          files: ["**/internal/journal/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        state-codec-expr:
          list-mode: lax
          files: ["**/internal/state/**", "**/internal/codec/**", "**/internal/expr/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/cpu
            - github.com/weir-stream/weir/internal/codec/
            - github.com/weir-stream/weir/internal/journal
            - github.com/weir-stream/weir/internal/remote
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        js:
          list-mode: lax
          files: ["**/internal/js/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/js
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        steps:
          list-mode: lax
          files: ["**/internal/step/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/js
            - github.com/weir-stream/weir/internal/expr
            - github.com/weir-stream/weir/internal/codec
            - github.com/weir-stream/weir/internal/cpu
            - github.com/weir-stream/weir/internal/storage$
            - github.com/weir-stream/weir/internal/step/held
            - github.com/weir-stream/weir/internal/step/window/measure
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        connectors:
          list-mode: lax
          files: ["**/internal/connector/**", "!**/internal/connector/filetest/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/connector/live
            - github.com/weir-stream/weir/internal/remote
            - github.com/weir-stream/weir/internal/connector/filenote
            - github.com/weir-stream/weir/internal/connector/filetext
            - github.com/weir-stream/weir/internal/connector/follow
            - github.com/weir-stream/weir/internal/storage$
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/expr
            - github.com/weir-stream/weir/internal/codec
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        remote-storage:
          list-mode: lax
          files: ["**/internal/storage/s3/**", "**/internal/storage/sftp/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/storage$
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/remote
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/expr
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        exchange:
          list-mode: lax
          files: ["**/internal/exchange/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/pipeline
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/weir-stream/weir/internal/pipeline
            - github.com/weir-stream/weir/internal/exchange
            - github.com/weir-stream/weir/internal/state
            - github.com/weir-stream/weir/internal/journal
            - github.com/weir-stream/weir/internal/expr
            - github.com/weir-stream/weir/internal/component
            - github.com/weir-stream/weir/internal/record
            - github.com/weir-stream/weir/internal/disk
          deny: [{pkg: github.com/weir-stream/weir/internal, desc: "it is not in a lower layer"}]
  exclusions:
    presets: [std-error-handling]

issues:
  max-same-issues: 0
  max-issues-per-linter: 0

formatters:
  enable: [gofmt]
