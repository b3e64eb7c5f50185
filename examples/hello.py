"""A first run: `ctrun exec examples/hello.py` shows what the code finds around it."""

import os
import platform
import socket

interfaces = ", ".join(name for _, name in socket.if_nameindex())
with open("/proc/mounts") as mounts:
    options = {place: flags.split(",") for _, place, _, flags, *_ in map(str.split, mounts)}
root = "read-only" if "ro" in options["/"] else "writable"

print(f"Hello from Python {platform.python_version()}")
print(f"  user id:             {os.getuid()}")
print(f"  working folder:      {os.getcwd()}")
print(f"  root file system:    {root}")
print(f"  network interfaces:  {interfaces}")
