version: "2"

run:
  build-tags: [matprofile, reference]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [bodyclose, depguard, errorlint, nolintlint, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        stages-stand-alone:
          files: ["**/capture/**", "**/infer/**", "**/decide/**", "**/buffer/**"]
          deny:
            - {pkg: andon/agent, desc: the agent wires the stages; they do not know it}
            - {pkg: andon/hub, desc: the stages do not know the centre}
            - {pkg: andon/config, desc: the agent translates the config for each stage}
        only-agent-uses-capture:
          files: ["**/infer/**", "**/decide/**", "**/buffer/**"]
          deny: [{pkg: andon/capture, desc: the stages do not import one another}]
        stages-do-not-use-infer:
          files: ["**/capture/**", "**/decide/**", "**/buffer/**"]
          deny: [{pkg: andon/infer, desc: the stages do not import one another}]
        stages-do-not-use-decide:
          files: ["**/capture/**", "**/infer/**", "**/buffer/**"]
          deny: [{pkg: andon/decide, desc: the stages do not import one another}]
        stages-do-not-use-buffer:
          files: ["**/capture/**", "**/infer/**", "**/decide/**"]
          deny: [{pkg: andon/buffer, desc: the stages do not import one another}]
        pure:
          files: ["**/decide/**", "**/internal/core/**", "!$test"]
          deny:
            - {pkg: gocv.io, desc: no cgo here}
            - {pkg: os, desc: no I/O here}
            - {pkg: net, desc: no I/O here}
        hub-speaks-the-protocol:
          files: ["**/hub/**", "!$test"]
          list-mode: lax
          allow: [andon/agent/wire]
          deny: [{pkg: andon/agent, desc: of the agent the hub imports only agent/wire}]

formatters:
  enable: [gofmt]
