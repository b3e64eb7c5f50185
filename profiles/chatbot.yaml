version: 1
description: A few tools in a process sandbox, with no network; needs no engine
extends: code-exec
tier: permissions
commands:
  allow: [python3, cat, cut, date, echo, grep, head, ls, sort, tail, uniq, wc]
