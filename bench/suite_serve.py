"""The HTTP service"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from interfaces import Http, Job, Service
from measure import Row, Settings, checked, spread

TENANTS = 50


def load(settings: Settings, _: Path) -> Iterator[Row]:
    """All name their session alike. Each answer holds a file of that session and the call's own
    number, so one that is crossed or stale stops the benchmark."""
    duration = settings.samples * 0.6

    def begin(name: str) -> Http:
        tenant = Http(held, service, "code-exec", "s")
        checked(tenant.run(Job(command=["cat", "me"], files={"me": name})), name.encode())()
        return tenant

    def keep_calling(name: str, tenant: Http) -> list[float]:
        timings: list[float] = []
        while (start := time.perf_counter()) < began + duration:
            number = f":{len(timings)}"
            call = tenant.run(Job(command=["cat", "me", "-"], stdin=number))
            checked(call, (name + number).encode())()
            timings.append(time.perf_counter() - start)
        return timings

    names = [f"tenant-{i}" for i in range(TENANTS)]
    with ExitStack() as held, ThreadPoolExecutor(TENANTS) as threads:
        service = Service(held)
        tenants = [begin(name) for name in names]
        began = time.perf_counter()
        by_tenant = list(threads.map(keep_calling, names, tenants))
        spent = time.perf_counter() - began

    timings = [timing for found in by_tenant for timing in found]
    rate, fewest = len(timings) / spent, min(map(len, by_tenant)) / spent
    case = f"Session calls from {TENANTS} tenants for {duration:.0f} s, each answer checked"
    result = f"{rate:.0f} calls/s; the slowest tenant {fewest:.1f}"
    yield Row(case, spread(timings), "", result, "300 calls/s", rate >= 300)


CASES = [load]
