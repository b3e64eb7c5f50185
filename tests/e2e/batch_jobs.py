"""Running jobs through `ctrun batch`."""

import json


def as_lines(*jobs):
    return "".join(json.dumps(job) + "\n" for job in jobs)


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def run_batch(ctrun, jobs, *flags, **options):
    """The results of a batch that must exit with 0. A job that is a string is Python code."""
    jobs = [{"code": job} if isinstance(job, str) else job for job in jobs]
    return parse(ctrun.ok("batch", *flags, "-", input=as_lines(*jobs), **options))


def column(results, key):
    return [result[key] for result in results]
