version: 1
description: A fresh container with tight limits
extends: code-exec
limits:
  timeout: 10s
  compile_timeout: 30s
  memory: 256m
  cpus: 0.5
  pids: 64
  disk: 50m
  tmp: 50m
  shm: 16m
  file_size: 50m
  output: 64m
