"""The fixtures of every Python test; those outside this folder load it with `-p ctrun_fixtures`."""

import pytest
from harness import Ctrun


@pytest.fixture(scope="module")
def ctrun(tmp_path_factory):
    """One broker for all of a file's tests."""
    instance = Ctrun(tmp_path_factory.mktemp("home"))
    yield instance
    instance.close()


@pytest.fixture
def new_ctrun(tmp_path_factory):
    """Makes a ctrun that shares nothing with any other: `new_ctrun(DOCKER_HOST=...)`."""
    instances = []

    def make(**variables):
        instances.append(Ctrun(tmp_path_factory.mktemp("home"), **variables))
        return instances[-1]

    yield make
    for instance in instances:
        instance.close()
