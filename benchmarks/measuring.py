"""Interleaved timing, and the table that a benchmark prints."""

import argparse
import statistics
import time
from contextlib import contextmanager
from dataclasses import replace

from tests.support.stock import Stock


def options(description, rounds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--engine", choices=["podman", "rootless", "docker"], default="podman")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser.parse_args()


@contextmanager
def installation(engine, *harnesses):
    stock = Stock.create()
    try:
        qcode = stock.installation(engine, *harnesses)
        # As people have it: from a wheel, with its byte code compiled.
        qcode.person = replace(qcode.person, program=stock.person("rootless").program)
        try:
            yield qcode
        finally:
            qcode.remove()
    finally:
        stock.remove()


def timed(work):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def medians(rounds, *measurements):
    """The measurements take turns, so that a busy machine slows them alike. The first round only warms up."""
    results = [[measure() for measure in measurements] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*results[1:], strict=True)]


def report(what, ours, raw, goal, unit="ms"):
    """Prints one row, and returns whether the goal is met."""
    print(f"{what:34} {ours:7.1f} {unit}   raw {raw:7.1f} {unit}   {ours / raw:5.2f}x   goal {goal}x", flush=True)
    return ours / raw <= goal
