version: 1
description: "Reports: \u00fc"
extends: data-science
image: python:3.13-slim
runtime: runsc
limits: {timeout: 5m, memory: 1GB, cpus: 0.5, disk: 64Mi}
files: {read: [/data/uploads], write: [/data/reports]}
commands: {allow: [ls, git status], children: no}
network:
  allow: [api.example.com, "*.example.org:8443", "[2001:db8::1]"]
  routes:
    - {name: api, url: "https://api.example.com/v1", key_env: KEY, url_env: URL}
packages: {allow: ["scikit-*"], build: true}
env: {TZ: Europe/Berlin}
policy:
  deny_imports: [socket]
  rules:
    - {match: '\bDROP\s+TABLE\b', risk: high, reason: destroys data}
    - {check: sudo, risk: low}
