"""What comes back: results, and the error that stands for a call with none."""

from base64 import b64decode
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Json = dict[str, Any]
Status = Literal["ok", "exit", "signal", "compile_error", "output_limit", "timeout", "oom"]

# The exit codes of the command, for a program that did not end by itself.
_STOPPED = {"compile_error": 121, "output_limit": 122, "timeout": 124, "oom": 137}


class CtrunError(Exception):
    """The call was refused or could not be completed. `code` is a result's `error.code`."""

    def __init__(self, code: str, message: str, retry_after: float | None = None) -> None:
        super().__init__(code, message, retry_after)
        self.code = code
        self.message = message
        self.retry_after = retry_after
        """After a 429 or `overloaded` of the service, the seconds to wait. Nothing ran."""

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def checked(answer: Json) -> Json:
    if answer["status"] in ("error", "denied", "cancelled"):
        raise CtrunError(answer["error"]["code"], answer["error"]["message"])
    return answer


def _text(raw: Json, stream: str) -> str:
    """The object's own text has lost its NULs, which `find -print0` and `grep -Z` rely on."""
    exact = raw.get(f"{stream}_base64")
    return b64decode(exact).decode(errors="replace") if exact else str(raw[stream])


@dataclass(frozen=True)
class File:
    """A file under /work that the call created or changed."""

    path: str
    size: int
    mime: str
    content: bytes | None = field(repr=False)
    """Present for small images."""

    @classmethod
    def from_json(cls, file: Json) -> "File":
        content = b64decode(file["base64"]) if "base64" in file else None
        return cls(file["path"], file["size"], file["mime"], content)


@dataclass(frozen=True)
class Result:
    """How a program ended, and what it left."""

    status: Status
    exit_code: int | None
    signal: int | None
    stdout: str
    stderr: str
    truncated: bool
    """A stream passed the profile's `limits.capture`, so only its head and tail are here."""
    value: str | None
    """A REPL cell's last expression, as its language shows it."""
    files: tuple[File, ...]
    notices: tuple[str, ...]
    duration_ms: float
    session_state: Literal["new", "live", "restored", "repl_reset"] | None
    raw: Json = field(repr=False)
    """The whole object, as `--json` prints it."""

    @classmethod
    def from_json(cls, raw: Json) -> "Result":
        return cls(
            status=raw["status"],
            exit_code=raw["exit_code"],
            signal=raw["signal"],
            stdout=_text(raw, "stdout"),
            stderr=_text(raw, "stderr"),
            truncated=raw["stdout_truncated"] or raw["stderr_truncated"],
            value=raw.get("value"),
            files=tuple(map(File.from_json, raw["files"])),
            notices=tuple(raw["notices"]),
            duration_ms=raw["duration_ms"],
            session_state=raw.get("session_state"),
            raw=raw,
        )

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def returncode(self) -> int:
        """One number for every ending: the exit code that `ctrun` itself gives."""
        if self.status in _STOPPED:
            return _STOPPED[self.status]
        return 128 + self.signal if self.signal else self.exit_code or 0

    def output(self, stream: Literal["stdout", "stderr"] = "stdout") -> bytes:
        """The exact bytes, where the text has U+FFFD for what is not UTF-8."""
        exact = self.raw.get(f"{stream}_base64")
        return b64decode(exact) if exact else str(self.raw[stream]).encode()

    def transcript(self) -> str:
        """Both streams, the value and ctrun's remarks as one text, for a model to read."""
        remarks = list(self.notices)
        if self.status == "exit":
            remarks.append(f"exit code {self.exit_code}")
        elif not self.ok:
            remarks.append(f"status {self.status}")
        parts = [self.stdout, self.stderr, self.value, *(f"ctrun: {line}" for line in remarks)]
        return "\n".join(part.removesuffix("\n") for part in parts if part)


@dataclass(frozen=True)
class SessionInfo:
    name: str
    state: Literal["live", "saved", "detached"]
    profile: str
    disk_bytes: int
    last_used: datetime

    @classmethod
    def from_json(cls, row: Json) -> "SessionInfo":
        last_used = datetime.strptime(row["last_used"], "%Y-%m-%dT%H:%M:%S%z")
        return cls(row["name"], row["state"], row["profile"], row["disk_bytes"], last_used)
