version: 1
description: A fresh container, and a person's approval for risky commands
extends: code-exec
