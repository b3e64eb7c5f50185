"""Parameters that carry one of the markers in tests/pytest.ini."""

import pytest


def marked(value, marker):
    return pytest.param(value, marks=getattr(pytest.mark, marker))


# For a profile that lists folders.
BACKENDS = [marked("process", "process_tier"), marked("docker", "host_folders")]
