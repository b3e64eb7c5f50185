version: 1
description: A fresh container, and a person's approval for risky commands
extends: code-exec
policy:
  rules:
    - {check: recursive_delete, risk: high}
    - {check: sudo, risk: high}
    - {check: chmod_777, risk: high}
    - {check: dd, risk: high}
    - {check: device_write, risk: high}
    - {check: download_to_shell, risk: high}
    - {check: eval, risk: high}
