"""Selftest passes under every shipped profile."""

import pytest
from harness import ROOT
from test_selftest import assert_passes


@pytest.mark.parametrize("profile", sorted(path.stem for path in ROOT.glob("profiles/*.yaml")))
def test_profile_holds(ctrun, profile):
    assert_passes(ctrun.json("selftest", "-p", profile))
