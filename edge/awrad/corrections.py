"""Takes counts away by hand."""

from collections import Counter
from datetime import date

from awrad.errors import AwradError
from awrad.store import HAND, Changes, Counted, Store


def take_back(store: Store, day: date, phrase: str, count: int | None) -> Counter[Counted]:
    """That many of the day's, or all, the latest first. Gives the corrections, which are negative.

    Each goes into the sitting that holds the counts, so that discarding any sitting leaves no total below zero.
    """
    held = store.rows(
        "SELECT sitting, reciter, sum(count) AS n FROM counts JOIN sittings ON id = sitting"
        " WHERE day = ? AND phrase = ? GROUP BY sitting, reciter HAVING n > 0 ORDER BY started DESC",
        str(day),
        phrase,
    )
    total = sum(n for _, _, n in held)
    if (left := total if count is None else count) > total:
        raise AwradError(f"today's {phrase} is {total}, and cannot go below zero")
    corrections = Counter[Counted]()
    for sitting, reciter, n in held:
        corrections[Counted(sitting, phrase, reciter, HAND)] = -min(n, left)
        left -= min(n, left)
    store.save(Changes(counts=corrections))
    return corrections
