"""Which backups `qcode backup prune` lets go."""

import datetime
from collections.abc import Sequence

_DAY = 86400
DAILY_DAYS = 30


def to_drop(backups: Sequence[tuple[str, float]], now: float, *, whole_days: int, keep: int | None) -> list[str]:
    """Ids and times, newest first. Past the whole days, the last of each day stays, and later of each week."""
    dropped, seen = [], set()
    for backup, time in backups:
        day = datetime.date.fromtimestamp(time)
        period = day if now - time <= DAILY_DAYS * _DAY else day.isocalendar()[:2]
        if period in seen and now - time >= whole_days * _DAY:
            dropped.append(backup)
        seen.add(period)
    return dropped if keep is None else [backup for backup, _time in backups[keep:]]
