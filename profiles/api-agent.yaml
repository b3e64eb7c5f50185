# It lists no host: add yours with --allow-host, or in a profile that extends this one.
version: 1
description: A process sandbox that reaches only the hosts that you list; needs no engine
extends: chatbot
tier: network
commands:
  allow: [python3, curl, cat, cut, date, echo, grep, head, ls, sort, tail, uniq, wc]
