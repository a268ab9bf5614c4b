"""python -m tests.soak --faults 500 --seed 1"""

import argparse
import contextlib
import functools
import signal
import time

from tests.soak import running, world
from tests.support.stock import Stock

parser = argparse.ArgumentParser(prog="python -m tests.soak", description="Random use of qcode, with faults.")
parser.add_argument("--faults", type=int, default=500)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--engine", choices=["podman", "docker"], default="podman")
parser.add_argument("--rebuilds", type=int, default=1, help="how often an image must really be built again (Docker)")
options = parser.parse_args()
for stopping in (signal.SIGINT, signal.SIGTERM):
    signal.signal(stopping, signal.default_int_handler)

with contextlib.ExitStack() as stack:
    stock = Stock.create()
    stack.callback(stock.remove)
    soaked = stack.enter_context(world.made(stock, options.engine, options.seed))
    soaked.rebuilds, started = options.rebuilds, time.monotonic()
    try:
        running.soak(soaked, options.faults, functools.partial(print, flush=True))
    finally:
        for name, count in sorted(soaked.counts.items()):
            print(f"{count:6} {name}")
    print(f"Passed {options.faults} faults in {time.monotonic() - started:.0f} s.")
