# The default profile, and the values that every other one starts from.
version: 1
description: A fresh container for each run, with no network
tier: container
limits:
  timeout: 30s
  compile_timeout: 60s
  memory: 512m
  cpus: 1
  pids: 128
  disk: 128m
  tmp: 128m
  shm: 64m
  file_size: 100m
  output: 1g
  capture: 1m
commands:
  children: true
pool:
  size: 4
session:
  idle: 15m
  keep: 7d
  max: 64
policy:
  approval_timeout: 5m
  rules:
    - {check: wipe_system, risk: critical}
    - {check: wipe_disk, risk: critical}
