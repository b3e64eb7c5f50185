"""Every feature, through every interface"""

import json
import random
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from typing import Any

from fixtures import USE_PACKAGE, download, download_server, sample_package
from interfaces import (
    Command,
    Http,
    Interface,
    Job,
    Mcp,
    NotOfferedError,
    Sdk,
    SdkOverHttp,
    Service,
    on_disk,
)
from measure import (
    CAPS,
    CODE,
    CTRUN,
    DOCKER_RUN,
    IMAGE,
    ROOT,
    Action,
    Record,
    Settings,
    await_pool,
    checked,
    in_turns,
    median,
    milliseconds,
    output_of,
    running_container,
    spawn,
    spread,
    times,
    write_profile,
)
from suite_languages import PROGRAMS, by_hand

Use = Callable[[Interface], Action]

ANSWER = b"42\n"
SIZES = {"1 KiB": 1 << 10, "10 MiB": 10 << 20}
# The caps of CAPS, on the side of the baseline.
LIMITS = "limits: {memory: 256m, cpus: 0.5, capture: 16m}\n"
ONE_SPARE = "pool: {size: 1}\n"


@dataclass
class Feature:
    title: str
    call: Use
    answer: object
    baseline: str
    theirs: Callable[[], object]
    target: float = 0  # for the command
    percent: int = 100  # of the samples
    charted: bool = True
    without: type[Interface] | None = None


@dataclass
class Comparison:
    feature: Feature
    baseline: list[float]
    timings: dict[str, list[float]]  # by interface; empty where one does not offer the feature

    def record(self) -> Record:
        f, theirs = self.feature, median(self.baseline)
        medians = {name: median(found) for name, found in self.timings.items() if found}
        cells = {"Feature": f.title, "Baseline": f"{f.baseline} {milliseconds(theirs)} ms"}
        for name, found in self.timings.items():
            cells[name] = f"{spread(found)}, **{times(theirs / medians[name])}**" if found else "–"
        missed = " (missed)" if theirs / medians[Command.name] < f.target else ""
        cells["Target"] = f"{f.target:g}×{missed}" if f.target else ""
        chart = {"title": f.title, "baseline": f.baseline, "theirs": theirs, "ours": medians}
        return {"cells": cells, "chart": chart if f.charted else None}


def offer(held: ExitStack, service: Service, profile: str, session: str = "") -> list[Interface]:
    return [
        Command(profile, session),
        Mcp(held, profile, session),
        Http(held, service, profile, session),
        Sdk(profile, session),
        SdkOverHttp(held, service, profile, session),
    ]


def compare(
    settings: Settings,
    ways: list[Interface],
    f: Feature,
    pause: float = 0.02,
    settle: Action = lambda: None,
) -> Comparison:
    actions = {}
    for way in ways:
        if type(way) is not f.without:
            with suppress(NotOfferedError):
                actions[way.name] = checked(f.call(way), f.answer)
    samples = [settings.share(f.percent)] * len(actions) + [settings.share(max(f.percent // 5, 3))]
    *ours, theirs = in_turns(
        [*actions.values(), checked(f.theirs, f.answer)], samples, pause, settle
    )
    timings = dict(zip(actions, ours, strict=True))
    return Comparison(f, theirs, {way.name: timings.get(way.name, []) for way in ways})


def compare_fresh(settings: Settings, profile: str, f: Feature, pause: float = 0.05) -> Comparison:
    with ExitStack() as held:
        return compare(settings, offer(held, Service(held), profile), f, pause, await_pool)


def calling(method: str, *arguments: object) -> Use:
    return methodcaller(method, *arguments)


def running(**job: Any) -> Use:
    return calling("run", Job(**job))


def text_of(size: int) -> str:
    """Lines of 64 bytes, which no interface needs to encode."""
    digits = random.Random(size).randbytes(size // 2).hex()
    return "".join(digits[at : at + 63] + "\n" for at in range(0, size, 64))


def sum_of(text: str) -> bytes:
    return subprocess.check_output(["cksum"], input=text.encode())


def fresh(settings: Settings, _: Path) -> Iterator[Comparison]:
    write_profile("warm", LIMITS + ONE_SPARE)
    write_profile("cold", LIMITS + "pool: {size: 0}")
    write_profile("languages", ONE_SPARE)
    name, python = "`docker run`", spawn([*DOCKER_RUN, IMAGE, "python3", "-c", CODE])
    warm = Feature("Warm run", running(code=CODE), ANSWER, name, python, percent=7)
    yield compare_fresh(settings, "warm", warm)
    cold = Feature("Cold run", running(code=CODE), ANSWER, name, python, 2, 10)
    yield compare_fresh(settings, "cold", cold, pause=0.15)

    for title, lang in ("JavaScript", "javascript"), ("C", "c"):
        call, theirs = running(code=PROGRAMS[lang], lang=lang), spawn(by_hand(lang))
        f = Feature(f"Warm run of {title}", call, ANSWER, name, theirs, percent=3)
        yield compare_fresh(settings, "languages", f)

    script = "cksum <data"
    for label, size in SIZES.items():
        text = text_of(size)
        mount = [f"--volume={on_disk(text)}:/data:ro", IMAGE]
        call = running(command=["sh", "-c", script], files={"data": text})
        theirs = spawn([*DOCKER_RUN, *mount, "sh", "-c", script])
        f = Feature(
            f"Warm run with a file of {label}", call, sum_of(text), name, theirs, 0, 3, size > 1024
        )
        yield compare_fresh(settings, "warm", f)


def sessions(settings: Settings, _: Path) -> Iterator[Comparison]:
    write_profile("live", LIMITS + "pool: {size: 0}")
    with ExitStack() as held:
        ways = offer(held, Service(held), "live", "bench")
        docker = ["docker", "exec", held.enter_context(running_container(*CAPS))]
        echo, python = spawn([*docker, "echo", "42"]), spawn([*docker, "python3", "-c", CODE])
        for title, call, theirs, target in [
            ("Command in a session", running(command=["echo", "42"]), echo, 20),
            ("Script in a session", running(code=CODE), python, 12),
            ("REPL cell", running(code=CODE, repl=True), python, 20),
        ]:
            yield compare(
                settings, ways, Feature(title, call, ANSWER, "`docker exec`", theirs, target, 50)
            )


def payloads(settings: Settings, _: Path) -> Iterator[Comparison]:
    write_profile("live", LIMITS + "pool: {size: 0}")
    with ExitStack() as held:
        ways = offer(held, Service(held), "live", "bench")
        container = held.enter_context(running_container(*CAPS, "--tmpfs=/work", "--workdir=/work"))
        docker = ["docker", "exec", "-i", container]
        for way in ways:
            way.run(Job(command=["true"]))()

        for label, size in SIZES.items():
            text, large = text_of(size), size > Mcp.PAGE
            file, cat = on_disk(text), spawn([*docker, "cat", "data"])
            store = spawn([*docker, "sh", "-c", "cat >data"], file)
            # A model gets a page of a file, and the two ends of long output.
            paged = Mcp if large else None
            # What is written is checked as it is read back.
            for title, call, answer, theirs, without in [
                (
                    "Stdin",
                    running(command=["cksum"], stdin=text),
                    sum_of(text),
                    spawn([*docker, "cksum"], file),
                    None,
                ),
                ("File in", calling("put", "data", text), b"", store, None),
                ("File out", calling("get", "data"), text.encode(), cat, paged),
                ("Output", running(command=["cat", "data"]), text.encode(), cat, paged),
            ]:
                percent = 5 if large else 15
                f = Feature(
                    f"{title}, {label}",
                    call,
                    answer,
                    "`docker exec`",
                    theirs,
                    0,
                    percent,
                    large,
                    without,
                )
                yield compare(settings, ways, f)


def network(settings: Settings, _: Path) -> Iterator[Comparison]:
    with download_server() as host, ExitStack() as held:
        write_profile("online", f"{LIMITS}pool: {{size: 0}}\nnetwork: {{allow: ['{host}']}}")
        ways = offer(held, Service(held), "online", "bench")
        docker = ["docker", "exec", held.enter_context(running_container(*CAPS, network="host"))]
        for label, size in SIZES.items():
            words, answer = download(host, size), b"%d" % size
            title, theirs = f"Download of {label}", spawn([*docker, *words])
            f = Feature(
                title, running(command=words), answer, "`docker exec`", theirs, 0, 5, size > 1024
            )
            yield compare(settings, ways, f, pause=0.1)


def tier_1(settings: Settings, _: Path) -> Iterator[Comparison]:
    bwrap = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    theirs = spawn([*bwrap, "/usr/bin/python3", "-c", CODE])
    output_of(CTRUN, "warm", "-p", "chatbot")
    f = Feature("Warm run at tier 1", running(code=CODE), ANSWER, "`bwrap`", theirs, 2, 15)
    yield compare_fresh(settings, "chatbot", f)


def packages(settings: Settings, home: Path) -> Iterator[Comparison]:
    write_profile("packages", LIMITS + ONE_SPARE + "packages: {allow: [sample]}")
    with sample_package(home) as image:
        call = running(code=USE_PACKAGE, packages=["sample"])
        theirs = spawn([*DOCKER_RUN, image, "python3", "-c", USE_PACKAGE])
        f = Feature("Warm run with a package", call, ANSWER, "`docker run`", theirs, percent=3)
        yield compare_fresh(settings, "packages", f)


def skills(settings: Settings, _: Path) -> Iterator[Comparison]:
    name, arguments = "calculator-python", {"expression": "6 * 7"}
    output_of(
        CTRUN, "skill", "add", *write_profile("warm", LIMITS + ONE_SPARE), ROOT / "skills" / name
    )
    source = (ROOT / "skills" / name / "calculator.py").read_text()
    run = spawn([*DOCKER_RUN, "-i", IMAGE, "python3", "-c", source], on_disk(json.dumps(arguments)))
    call = calling("skill", name, arguments)
    f = Feature("Skill", call, {"result": 42}, "`docker run`", lambda: json.loads(run()), percent=5)
    yield compare_fresh(settings, "warm", f)


def batch(settings: Settings, _: Path) -> Iterator[Comparison]:
    write_profile("warm", LIMITS + ONE_SPARE)
    code, numbers = "print(2 * int(input()))", range(20)
    loop = 'for n; do echo $n | python3 -c "$0"; done'
    inputs = [str(n) for n in numbers]
    theirs = spawn([*DOCKER_RUN, IMAGE, "sh", "-c", loop, code, *inputs])
    answer = b"".join(b"%d\n" % (2 * n) for n in numbers)
    call = calling("cases", code, inputs)
    f = Feature("Job with 20 cases", call, answer, "`docker run`", theirs, percent=3)
    yield compare_fresh(settings, "warm", f)


CASES = [fresh, tier_1, packages, skills, batch, sessions, payloads, network]
