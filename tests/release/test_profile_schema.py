"""The JSON Schema of profiles, in a real validator, beside `ctrun profile check`."""

import json

import jsonschema
import pytest
import yaml
from harness import ROOT
from pages import PAGES, blocks

GOOD = """
tier: 3
description: 2027
limits: {timeout: 10, cpus: 0.5, pids: 8}
limits: {timeout: 1.5 minutes, cpus: '2', pids: '65536'}
limits: {memory: 512MB, disk: 64Mi, tmp: .01G, shm: 4096 KiB, capture: 16B}
env: {PORT: 8080, DEBUG: true, EMPTY: ''}
commands: {allow: [], children: false}
network: {routes: [{name: a, url: 'https://a.test', key_env: KEY}]}
policy: {rules: [{check: sudo, risk: low}, {match: x, risk: high, reason: why}]}
"""
BAD = """
version: 2
memory: 512m
limits: {memroy: 512m}
limits: 512m
limits: {memory: 512}
limits: {memory: 512 bananas}
limits: {memory: }
limits: {timeout: soon}
limits: {timeout: -1}
limits: {timeout: 604801}
limits: {cpus: 0}
limits: {cpus: 500m}
limits: {pids: 7}
limits: {pids: 8.5}
tier: 5
tier: vm
backend: 0
image: ''
image: [a]
commands: {allow: ls}
commands: {children: maybe}
files: {read: [data]}
env: [A=b]
env: {A: [b]}
network: {routes: [{name: a, key_env: KEY}]}
network: {routes: [{name: a, url: a.test, key_env: KEY}]}
network: {routes: [{name: a, url: 'https://a.test'}]}
network: {routes: [{name: a, url: 'https://a.test', key_env: KEY, key_file: /key}]}
policy: {rules: [{match: x}]}
policy: {rules: [{match: x, risk: grave}]}
policy: {rules: [{match: x, check: sudo, risk: low}]}
policy: {rules: [{match: x, risk: low, why: so}]}
"""


@pytest.fixture(scope="module")
def schema(prefix):
    return json.loads((prefix / "share/ctrun/profile.schema.json").read_text())


@pytest.fixture
def verdicts(ctrun, schema, tmp_path):
    """Whether the schema takes a profile, and whether ctrun does."""

    def judge(text):
        (tmp_path / "p.yaml").write_text(text)
        valid = jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(text))
        return valid, ctrun("profile", "check", tmp_path / "p.yaml").returncode == 0

    return judge


def keys(schema, prefix=""):
    for name, key in schema.get("properties", {}).items():
        if "properties" not in key:
            yield prefix + name, key
        yield from keys(key.get("items", key), f"{prefix}{name}.")


def test_it_is_a_schema_and_the_one_that_ctrun_prints(ctrun, schema):
    jsonschema.validators.validator_for(schema, default=None).check_schema(schema)
    assert json.loads(ctrun.ok("profile", "schema")) == schema


def test_every_key_is_explained_there_and_in_the_manual(schema):
    manual = (ROOT / "docs/profiles.md").read_text()
    for name, key in keys(schema):
        assert key["description"][0].isupper(), name
        assert f"`{name}`" in manual or f"`{name.rpartition('.')[2]}`" in manual
        if "default" in key:
            jsonschema.validate(key["default"], key)


@pytest.mark.parametrize("path", sorted(ROOT.glob("profiles/*.yaml")), ids=lambda path: path.stem)
def test_both_take_a_shipped_profile(ctrun, verdicts, path):
    assert verdicts(path.read_text()) == (True, True)
    assert verdicts(ctrun.ok("profile", "show", path.stem)) == (True, True)


def test_both_take_the_profiles_of_the_manual(schema, verdicts):
    texts = [text for page in PAGES for _, text in blocks(page, "yaml")]
    also_of_other_files = {"backend", "description", "image"}
    telling = schema["properties"].keys() - also_of_other_files
    profiles = [text for text in texts if text.partition(":")[0] in telling]
    assert profiles
    for text in profiles:
        assert verdicts(text) == (True, True), text


@pytest.mark.parametrize("text", GOOD.strip().splitlines())
def test_both_take(verdicts, text):
    assert verdicts(text) == (True, True)


@pytest.mark.parametrize("text", BAD.strip().splitlines())
def test_both_refuse(verdicts, text):
    assert verdicts(text) == (False, False)
