version: 1
description: One container for each session; every call must name its session
extends: code-exec
tier: session
