"""The engine to use. Kept apart from set-up, which most runs never need to load."""

from qcode.engine.client import Engine, chosen_kind
from qcode.reporting import Reporter
from qcode.store.settings import Settings


def engine(reporter: Reporter) -> Engine:
    """The chosen engine, after set-up if it has never been proven."""
    settings = Settings()
    kind = chosen_kind(settings)
    if kind and settings.flag(f"engine.{kind}.proven"):
        return Engine.saved(kind, settings)
    from qcode.host import setup

    return setup.run(reporter)
