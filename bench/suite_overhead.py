"""What each front end adds to a call"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from interfaces import (
    AwaitedSdk,
    BrokerSocket,
    Command,
    Http,
    Interface,
    Job,
    Mcp,
    Sdk,
    SdkOverHttp,
    Service,
)
from measure import CODE, Row, Settings, checked, in_turns, median, spread

SESSION = "code-exec", "bench"


def added(settings: Settings, _: Path) -> Iterator[Row]:
    def compare(what: str, job: Job, base: Interface, *ways: Interface) -> Iterator[Row]:
        actions = [checked(way.run(job), b"42\n") for way in (base, *ways)]
        direct, *timings = in_turns(actions, settings.samples, pause=0.01)
        for way, ours in zip(ways, timings, strict=True):
            more = (median(ours) - median(direct)) * 1000
            baseline = f"{base.name} {spread(direct)}"
            yield Row(
                f"{way.name}: {what}",
                spread(ours),
                baseline,
                f"{more:+.2f} ms",
                "under +1 ms",
                more < 1,
            )

    echo, command = Job(command=["echo", "42"]), Command(*SESSION)
    command.run(echo)()
    with ExitStack() as held:
        service = Service(held)
        servers = BrokerSocket(held, *SESSION), Mcp(held, *SESSION), Http(held, service, *SESSION)
        yield from compare("a command", echo, *servers)
        yield from compare("a script", Job(code=CODE), *servers)
        yield from compare("a REPL cell", Job(code=CODE, repl=True), *servers)
        clients = Sdk(*SESSION), AwaitedSdk(held, *SESSION), SdkOverHttp(held, service, *SESSION)
        yield from compare("a command", echo, command, *clients)


CASES = [added]
