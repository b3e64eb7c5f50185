version: 1
description: Room to build and test a project, with pip and npm
extends: code-exec
limits:
  timeout: 10m
  compile_timeout: 10m
  memory: 4g
  cpus: 2
  pids: 1024
  disk: 2g
  tmp: 896m
  shm: 128m
  file_size: 2g
network:
  allow: [pypi.org, files.pythonhosted.org, registry.npmjs.org]
pool:
  size: 1
env:
  # A session keeps only /work, and pip installs here because the root is read-only.
  PYTHONUSERBASE: /work/.local
  PIP_BREAK_SYSTEM_PACKAGES: 1
  # The caches would fill /tmp, and go with the container anyway.
  PIP_NO_CACHE_DIR: 1
  PIP_DISABLE_PIP_VERSION_CHECK: 1
  NPM_CONFIG_UPDATE_NOTIFIER: false
