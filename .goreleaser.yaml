# Run scripts/release.
version: 2
project_name: firn

before:
  hooks:
    - scripts/completions build/completions

snapshot:
  version_template: "{{ .Version }}-snapshot.{{ .ShortCommit }}{{ if .IsGitDirty }}.dirty{{ end }}"

builds:
  - main: ./cmd/firn
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # gRPC's tracing uses templates, which make the linker keep every unused method.
    tags: [grpcnotrace]
    # These libraries are not on the path of an ID. Without inlining in them, and with
    # functions packed closer, the program is 0.7 MB smaller.
    gcflags:
      - github.com/redis/...=-l
      - github.com/jackc/...=-l
      - go.etcd.io/...=-l
      - go.uber.org/...=-l
      - github.com/prometheus/...=-l
      - github.com/spf13/...=-l
    ldflags: ["-s -w -funcalign=16 -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: >-
        {{ if eq .Os "linux" }}scripts/image "{{ .Path }}" {{ .Arch }} v{{ .Version }}
        dist/firn_{{ .Version }}_linux_{{ .Arch }}.image.tar{{ else }}true{{ end }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*.md
      - CHANGELOG.md
      - docs
      - deploy
      - proto
      - src: build/completions/*
        dst: completions

nfpms:
  - formats: [deb]
    description: Unique integer IDs that never repeat
    maintainer: The firn authors
    license: MIT
    section: database
    contents:
      - { src: deploy/firn.service, dst: /lib/systemd/system/firn.service }
      - { src: deploy/firn.env, dst: /etc/default/firn, type: config|noreplace, file_info: { mode: 0600 } }
      - { src: build/completions/firn.bash, dst: /usr/share/bash-completion/completions/firn }
      - { src: build/completions/firn.zsh, dst: /usr/share/zsh/vendor-completions/_firn }
      - { src: build/completions/firn.fish, dst: /usr/share/fish/vendor_completions.d/firn.fish }
      - { src: LICENSE, dst: /usr/share/doc/firn/copyright }
      - { src: CHANGELOG.md, dst: /usr/share/doc/firn/CHANGELOG.md }
      - { src: docs, dst: /usr/share/doc/firn, type: tree }

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.image.tar

changelog:
  disable: true

release:
  disable: true
