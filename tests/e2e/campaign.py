"""Makes mixed calls from many callers while the callers, the broker, the engine and the disk fail,
and then looks for what went wrong. It prints a report, and exits with 1 if that has a problem.

It runs as root, with an engine and namespaces of its own. The seed fixes each caller's calls and
the order of the faults; how they interleave is up to the machine.
"""

import argparse
import collections
import json
import os
import queue
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from campaign_caller import Caller
from campaign_checks import Inspection
from campaign_world import World
from harness import BUILD

# The later faults spare the broker, so that its memory can be watched.
FIRST_FAULTS = [World.kill_broker, World.kill_broker_while_full, World.stop_broker]
LATER_FAULTS = [World.remove_containers, World.restart_engine, World.hang_engine, World.fill_state]
SLOW_FAULTS = [World.crash_engine, World.hang_engine_past_its_timeouts]
RUNS_PER_ROUND = 1500


def plan_faults(random, runs):
    """Those that may end the broker, and those that follow."""
    rounds = runs // RUNS_PER_ROUND
    first = FIRST_FAULTS + (FIRST_FAULTS + [World.kill_broker] + LATER_FAULTS) * (rounds // 2)
    later = LATER_FAULTS * max(rounds // 2, 1) + SLOW_FAULTS * min(rounds, 1)
    return random.sample(first, len(first)), random.sample(later, len(later))


def configure(ctrun, callers):
    """There are fewer turns than callers, and fewer live sessions than tier 1 callers."""
    limits = "limits: {timeout: 60s, memory: 256m}\n"
    ctrun.profile("boxed", limits + "pool: {size: 1}")
    ctrun.profile("light", limits + f"tier: 1\nsession: {{max: {max(callers * 7 // 16, 1)}}}")
    (ctrun.config / "config.yaml").write_text(f"capacity: {{calls: {max(callers * 3 // 4, 1)}}}\n")


class Campaign:
    def __init__(self, world, callers, threads):
        self.world, self.callers, self.threads = world, callers, threads

    def everyone(self, task, *arguments):
        return [self.threads.submit(task, caller, *arguments) for caller in self.callers]

    def settle(self, token):
        for future in self.everyone(Caller.settle, token):
            future.result()

    def stage(self, numbers, fault):
        """The fault comes once a third of the calls have begun."""
        waiting = queue.SimpleQueue()
        for number in [*numbers, *[None] * len(self.callers)]:
            waiting.put(number)

        def work(caller):
            for number in iter(waiting.get, None):
                caller.step(number)

        working = self.everyone(work)
        while waiting.qsize() - len(self.callers) > len(numbers) * 2 // 3:
            time.sleep(0.01)
        began = time.monotonic()
        fault(self.world)
        for future in working:
            future.result()
        took = time.monotonic() - began
        print(f"{numbers.stop:6} {fault.__name__} {took:.1f} s", file=sys.stderr)


def run(world, options):
    configure(world.ctrun, options.callers)
    callers = [Caller(world, options.seed, number) for number in range(options.callers)]
    first, later = plan_faults(world.random, options.runs)
    faults = first + later
    with ThreadPoolExecutor(len(callers)) as threads:
        campaign = Campaign(world, callers, threads)
        campaign.settle("first")
        inspection = Inspection(world, callers)
        for n, fault in enumerate(faults):
            ends = (options.runs * end // len(faults) for end in (n, n + 1))
            campaign.stage(range(*ends), fault)
            if n >= len(first):
                inspection.weigh_broker()
        campaign.settle("last")

    problems = inspection.run()
    return {
        "counts": dict(sorted(sum((c.tally for c in callers), collections.Counter()).items())),
        "faults": collections.Counter(episode.name for episode in world.episodes),
        "broker": inspection.figures,
        "problems": problems,
    }


def command(*words):
    """Runs this as PID 2 of its namespaces. Whatever is left there dies with PID 1."""
    root = ["sudo"] * (os.geteuid() != 0) + ["env", f"CTRUN_BUILD={BUILD}"]
    apart = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
    init = ["bash", "-c", '"$@"; exit', "init"]
    return [*root, *apart, *init, sys.executable, "-B", __file__, *map(str, words)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--callers", type=int, default=32)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if os.getppid() != 1 or os.getpid() != 2:
        return subprocess.call(command(*sys.argv[1:]))

    # A background job ignores SIGINT, and so would each caller until it had set its own handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    world = World(options.seed)
    try:
        report = run(world, options)
    finally:
        world.engine.stop()
    print(json.dumps(report, indent=1))
    return int(any(report["problems"].values()))


if __name__ == "__main__":
    sys.exit(main())
