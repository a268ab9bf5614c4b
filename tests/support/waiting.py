"""Waiting for a condition with a deadline, in place of fixed sleeps."""

import time


def until(condition, seconds=30, explain=lambda: ""):
    """The condition's first true value."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still false after {seconds} s\n{explain()}"
        time.sleep(min(0.05 + waited / 8, 1))
    return value
