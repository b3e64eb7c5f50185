"""`ctrun completion words` on lines that a shell may hand it; tests/release has the shells."""

import pytest

pytestmark = pytest.mark.no_target


@pytest.mark.parametrize(
    "words, paths, one_of",
    [
        ([], "none", "exec"),
        (["exec", "-p", ""], "files", "strict"),
        (["exec", "--json", "--lang=p"], "none", "python"),
        (["exec", "-pstrict", "--out", ""], "folders", None),
        (["exec", "-c", "--out", "--", "-"], "files", None),
        (["profile", "show", ""], "files", "chatbot"),
        (["profile", "show", "strict", ""], "none", None),
        (["serve", "--drain", "token", ""], "none", None),
        (["exec", "--="], "none", None),
        (["exec", "-="], "none", None),
        (["nonsense", "", "-", "--x", "\n"], "none", None),
    ],
)
def test_what_is_offered(ctrun, words, paths, one_of):
    first, *lines = ctrun.ok("completion", "words", "--", *words).splitlines()
    names = [line.split("\t")[0] for line in lines]
    assert first == paths
    assert one_of in names if one_of else names == []


def test_names_cannot_break_the_lines(ctrun):
    ctrun.profile("two\nlines", "")
    ctrun.profile("loud", 'description: "a\\e[2J\\nb"')
    lines = ctrun.ok("completion", "words", "--", "exec", "-p", "").splitlines()
    assert "loud\ta\\x1b[2J\\x0ab" in lines
    assert not [line for line in lines if line.startswith(("two", "lines"))]
