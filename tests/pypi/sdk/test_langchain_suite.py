"""LangChain's own checks of a sandbox, unmodified."""

import pytest
from ctrun import Client
from ctrun.deepagents import CtrunSandbox
from deepagents.backends import LocalShellBackend
from langchain_tests.integration_tests import SandboxIntegrationTests

RELATIVE = "expects relative paths, and deepagents gives absolute ones"
STALE = {
    "test_glob": RELATIVE,
    "test_glob_basic_pattern": RELATIVE,
    "test_glob_hidden_files_explicitly": RELATIVE,
    "test_glob_with_character_class": RELATIVE,
    "test_glob_with_question_mark": RELATIVE,
    "test_glob_with_directories": "expects folders, and deepagents matches only files",
    "test_write_existing_file_fails": "expects a refusal, and deepagents overwrites",
}


class TestCtrun(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls):
        with Client().session() as session:
            yield CtrunSandbox(session)

    @pytest.fixture(autouse=True)
    def expect_the_stale_to_fail(self, request):
        if reason := STALE.get(request.node.originalname):
            request.applymarker(pytest.mark.xfail(raises=AssertionError, reason=reason))


def check_upstream(name, folder):
    """Runs one check against deepagents' own backend, with no ctrun anywhere."""

    class Upstream(SandboxIntegrationTests):
        sandbox = None

    backend = LocalShellBackend(folder, virtual_mode=False, inherit_env=True)
    getattr(Upstream(), name)(backend, str(folder))


@pytest.mark.parametrize("name", STALE)
def test_a_stale_check_fails_against_upstreams_own_backend(name, tmp_path):
    with pytest.raises(AssertionError):
        check_upstream(name, tmp_path)


@pytest.mark.parametrize("name", ["test_glob_no_matches", "test_write_new_file"])
def test_its_sound_neighbours_pass_there(name, tmp_path):
    check_upstream(name, tmp_path)
