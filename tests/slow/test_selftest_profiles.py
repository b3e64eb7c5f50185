"""Selftest passes under every shipped profile."""

import pytest
from harness import ROOT
from test_selftest import assert_passes

# test_gvisor.py has the engine that this one needs.
PROFILES = {path.stem for path in ROOT.glob("profiles/*.yaml")} - {"hardened"}


@pytest.mark.parametrize("profile", sorted(PROFILES))
def test_profile_holds(ctrun, profile):
    assert_passes(ctrun.json("selftest", "-p", profile))
