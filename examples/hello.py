"""A first run: `ctrun exec examples/hello.py` shows what the code finds around it."""

import fcntl
import os
import platform
import socket
import struct

SIOCGIFFLAGS, IFF_UP = 0x8913, 1


def is_up(name: str) -> bool:
    with socket.socket() as probe:
        answer = fcntl.ioctl(probe, SIOCGIFFLAGS, struct.pack("40s", name.encode()))
    return bool(struct.unpack_from("16xH", answer)[0] & IFF_UP)


interfaces = ", ".join(name for _, name in socket.if_nameindex() if is_up(name))
with open("/proc/mounts") as mounts:
    options = {place: flags.split(",") for _, place, _, flags, *_ in map(str.split, mounts)}
root = "read-only" if "ro" in options["/"] else "writable"

print(f"Hello from Python {platform.python_version()}")
print(f"  user id:             {os.getuid()}")
print(f"  working folder:      {os.getcwd()}")
print(f"  root file system:    {root}")
print(f"  network interfaces:  {interfaces}")
