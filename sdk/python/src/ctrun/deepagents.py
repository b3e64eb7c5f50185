"""A backend for LangChain's deepagents: `create_deep_agent(backend=CtrunSandbox(session))`."""

from functools import partial

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from . import CtrunError, Session
from ._async import in_thread

# What the model can put right is told to it. Any other error is the operator's, and is raised.
_MODELS_FAULT = {"denied", "usage", "too_large", "sandbox_busy", "sandbox_lost", "session_lost"}
_FILE_ERRORS = {
    "not_found": "file_not_found",
    "permission_denied": "permission_denied",
    "is_directory": "is_directory",
    "unsafe_file": "invalid_path",
}


class CtrunSandbox(BaseSandbox):
    """The agent's commands and files, in a session that stays the caller's to close."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def id(self) -> str:
        return self.session.name

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        try:
            # One stream keeps the order in which the two were written.
            result = self.session.run(
                ["sh", "-c", f"exec 2>&1; {command}"], timeout=timeout or None
            )
        except CtrunError as error:
            if error.code not in _MODELS_FAULT:
                raise
            return ExecuteResponse(
                f"ctrun: {error.message}", 123 if error.code == "denied" else 125
            )
        notices = "".join(f"\nctrun: {line}" for line in result.notices)
        output = result.stdout + result.stderr + notices
        return ExecuteResponse(output, result.returncode, result.truncated)

    async def aexecute(
        self,
        command: str,
        *,
        timeout: int | None = None,
    ) -> ExecuteResponse:
        """The inherited one would leave the command running when its task is cancelled."""
        return await in_thread(partial(self.execute, command, timeout=timeout))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path, "invalid_path")
        try:
            self.session.write_file(path, content)
        except CtrunError as error:
            return FileUploadResponse(path, _FILE_ERRORS.get(error.code, error.message))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self.session.read_file(path))
        except CtrunError as error:
            return FileDownloadResponse(path, error=_FILE_ERRORS.get(error.code, error.message))
