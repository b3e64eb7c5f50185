"""Holds the service to docs/openapi.yaml, and the file to the service, through `requests`."""

import json
import re

import pytest
import requests
import yaml
from harness import ROOT
from openapi_core import OpenAPI
from openapi_core.contrib.requests import RequestsOpenAPIRequest, RequestsOpenAPIResponse
from openapi_core.exceptions import OpenAPIError
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from serve_client import Service

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
SCHEMAS = SPEC["components"]["schemas"]
METHODS = ("get", "put", "post", "delete", "patch")
OPERATIONS = [(m, path) for path, item in SPEC["paths"].items() for m in METHODS if m in item]
GUARDED = [operation for operation in OPERATIONS if operation[1] != "/v1/health"]
BYTES = {"Content-Type": "application/octet-stream"}
FILE = {"session": "s", "path": "f"}

JOBS = [
    {"id": "a", "code": "import os; os.write(1, b'\\xff'); os.write(2, b'\\xff')"},
    {"id": 1, "command": ["cat"], "args": ["-", "a"], "stdin": "x", "files": {"a": "y"}},
    {"command": "kill $$", "env": {"A": "b"}, "cwd": "/tmp", "with": []},
    {"code": "sleep 9", "lang": "shell", "timeout": 0.1, "memory": "256m", "profile": "code-exec"},
    {"code": "open('a.png', 'w').write('x')", "session": "s", "repl": True},
    {"command": "cat; echo >&2", "stream": True, "stdin": {"base64": "/w=="}, "timeout": "5s"},
    {"command": "cat", "cases": [{"stdin": "a"}, {}]},
]


class Api:
    """A client that checks every answer against the file."""

    def __init__(self, tenant):
        self.url = f"http://127.0.0.1:{tenant.port}"
        self.contract = OpenAPI.from_dict({**SPEC, "servers": [{"url": self.url}]})
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {tenant.token}"

    def allows(self, response):
        try:
            self.contract.validate_request(RequestsOpenAPIRequest(response.request))
        except OpenAPIError:
            return False
        return True

    def __call__(self, method, path, **options):
        response = self.http.request(method, self.url + path, timeout=120, **options)
        if response.headers.get("Content-Type") == "application/x-ndjson":
            events = OAS30Validator({**SCHEMAS["Event"], "components": SPEC["components"]})
            for line in response.content.splitlines():
                events.validate(json.loads(line))
        else:
            self.contract.validate_response(
                RequestsOpenAPIRequest(response.request), RequestsOpenAPIResponse(response)
            )
        return response


@pytest.fixture(scope="module")
def service(ctrun):
    with Service(ctrun, "--max-body", "1m") as running:
        yield running


@pytest.fixture(scope="module")
def api(service):
    return Api(service.tenant("acme", "--rate", "10000/s"))


def test_the_file_is_openapi():
    validate(SPEC)


def test_the_file_has_every_route_and_no_other(api):
    table = (ROOT / "src/http/routes.c").read_text()
    routes = set(re.findall(r'\{"([A-Z]+)", "(/\S+)", "(\w+)"', table))
    assert routes == {(m.upper(), p, SPEC["paths"][p][m]["operationId"]) for m, p in OPERATIONS}
    for path, item in SPEC["paths"].items():
        allowed = api.http.patch(api.url + path).headers["Allow"].lower().split(", ")
        assert set(allowed) == set(item) & set(METHODS)


def test_the_file_has_every_key_of_a_job_and_no_other(api):
    message = api("post", "/v1/exec", json={"zzzzzzzz": 1}).json()["error"]["message"]
    # `file` is known only in order to say why it is refused.
    known = set(message.split("use one of: ")[1].split(", ")) - {"file"}
    assert known == set(SCHEMAS["Job"]["properties"]) == {key for job in JOBS for key in job}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_that_the_file_allows_runs(api, job):
    response = api("post", "/v1/exec", json=job)
    assert api.allows(response)
    assert response.status_code == 200
    last = json.loads(response.content.splitlines()[-1])
    assert set(last.get("result", last)) <= set(SCHEMAS["Result"]["properties"])


@pytest.mark.parametrize("key", SCHEMAS["Job"]["properties"])
def test_a_job_that_the_file_forbids_is_refused(api, key):
    response = api("post", "/v1/exec", json={"code": "1", key: [[0]]})
    assert not api.allows(response)
    assert response.status_code == 400


def test_every_other_operation_succeeds(api):
    calls = [
        ("put", "/v1/file", {"params": {**FILE, "profile": "code-exec"}, "data": b"\0\xff"}),
        ("get", "/v1/file", {"params": FILE}),
        ("get", "/v1/files", {"params": {"session": "s", "path": "/work", "recursive": "true"}}),
        ("get", "/v1/sessions", {}),
        ("delete", "/v1/sessions", {"params": {"session": "s"}}),
        ("get", "/v1/health", {}),
        ("get", "/metrics", {}),
    ]
    assert {call[:2] for call in calls} == set(OPERATIONS) - {("post", "/v1/exec")}
    for method, path, options in calls:
        response = api(method, path, headers=BYTES, **options)
        assert api.allows(response)
        assert response.ok


@pytest.mark.parametrize(("method", "path"), GUARDED)
def test_refusals(service, api, method, path):
    assert api(method, path, headers={"Authorization": None}).status_code == 401
    assert api(method, path, params={"unknown": "1"}).status_code == 400
    spent = Api(service.tenant(SPEC["paths"][path][method]["operationId"], "--rate", "1/h"))
    spent("get", "/metrics")
    assert spent(method, path).status_code == 429


def test_failures_of_files(service, ctrun):
    small = ctrun.profile("small", "limits: {disk: 1m}")
    api = Api(service.tenant("files", "-p", small, "--sessions", "1"))

    def put(size, **query):
        return api("put", "/v1/file", params=FILE | query, data=b"x" * size).status_code

    assert [put(700_000), put(700_000, path="g"), put(1, session="t")] == [204, 507, 403]
    assert put(1, path="/work") == 409
    assert api("get", "/v1/file", params=FILE | {"path": "g"}).status_code == 404
    assert api("post", "/v1/exec", json={"code": "1", "cases": [{}] * 1001}).status_code == 413


def test_a_missing_engine(new_ctrun, tmp_path):
    with Service(new_ctrun(DOCKER_HOST=f"unix://{tmp_path}/none")) as service:
        assert Api(service.tenant("a"))("post", "/v1/exec", json={"code": "1"}).status_code == 503


def test_prometheus_reads_the_metrics(service):
    api = Api(service.tenant("counted", "--all-metrics"))
    api("post", "/v1/exec", json={"code": "open('f', 'w').write('x' * 65536)", "session": "s"})
    families = text_string_to_metric_families(api("get", "/metrics").text)
    values = {
        (sample.name, *(v for k, v in sample.labels.items() if k != "tenant")): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("tenant") == "counted"
    }
    assert values["ctrun_runs_total", "ok"] == values["ctrun_run_seconds_bucket", "+Inf"] == 1
    assert values["ctrun_sessions",] == 1
    assert values["ctrun_stored_bytes",] == 65536
