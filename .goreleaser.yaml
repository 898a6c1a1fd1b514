version: 2
project_name: mcp-monitor

builds:
  - main: ./cmd/monitor
    binary: monitor
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, docs/*, deploy/mcp-monitor.service, scripts/postgres-setup]

checksum:
  name_template: SHA256SUMS
