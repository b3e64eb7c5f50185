version: 1
description: A fresh container under gVisor, which keeps the code away from the host's kernel
extends: code-exec
runtime: runsc
