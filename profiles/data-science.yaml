version: 1
description: Python with numpy, pandas, matplotlib and scipy, already imported
extends: code-exec
image: ctrun/data-science
limits:
  timeout: 2m
  memory: 2g
  disk: 512m
  tmp: 256m
  shm: 256m
  file_size: 512m
pool:
  size: 2
  preload: [numpy, pandas, matplotlib.pyplot]
