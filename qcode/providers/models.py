"""What is known about a provider's models, from its list and from measuring."""

from dataclasses import dataclass

from qcode.providers import catalogue
from qcode.store import documents


@dataclass(frozen=True)
class Model:
    id: str
    claimed: int = 0
    measured: int = 0
    measured_as: str = ""  # "about" or "at-least"
    price: str = ""  # "free" or "paid"
    # US dollars for a million tokens; None where the provider does not say.
    input_price: float | None = None
    cached_price: float | None = None
    output_price: float | None = None


def known(tag: str) -> dict[str, Model]:
    rows = (row for row in documents.read(catalogue.file()).tables("model") if row.text("tag").lower() == tag.lower())
    return {row.text("id"): _model(row) for row in rows}


def _model(row: documents.Table) -> Model:
    prices = (
        None if row.raw(key) is None else row.get(key, 0.0) for key in ("input-price", "cached-price", "output-price")
    )
    return Model(
        row.text("id"),
        row.get("claimed-context", 0),
        row.get("measured-context", 0),
        row.choice("measured", ("about", "at-least", ""), ""),
        row.choice("price", ("free", "paid", ""), ""),
        *prices,
    )
