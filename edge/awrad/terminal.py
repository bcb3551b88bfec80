"""The live panel: the verse with its current word, and today's counts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from awrad.board import Board
from awrad.events import Event
from awrad.quran.lexicon import word_spans

STATES = {"following": "", "idle": "listening", "lost": "place lost, listening"}


def render(board: Board) -> Panel:
    position = board.position
    heading, verse = Text(STATES[position["state"]], "dim"), Text(position["text"] or "")
    if position["text"]:
        heading = Text.assemble((f"{position['surah']}:{position['ayah']}  word {position['word']}  ", "bold"), heading)
    if position["state"] == "following":
        verse.stylize(f"bold reverse {position['band']}", *word_spans(position["text"])[position["word"] - 1])
    if (microphone := board.health.get("microphone", "starting")) != "listening":
        heading = Text(f"microphone {microphone}", "bold")
    counts = Table.grid(padding=(0, 2))
    for phrase, count in board.counts["today"].items():
        if count:
            counts.add_row(Text(f"{count:5}", "bold"), Text(phrase))
    for name, routine in board.counts["routines"].items():
        if any(step["count"] for step in routine["phrases"].values()):
            steps = "  ".join(f"{step['count']}/{step['target']}" for step in routine["phrases"].values())
            counts.add_row("", Text(f"{name}  {steps}", "green" if routine["complete"] else "dim"))
    return Panel(Group(heading, verse, Text(), counts), title="Awrad", subtitle="Ctrl-C stops")


@contextmanager
def panel(board: Board) -> Iterator[Callable[[list[Event]], None]]:
    """Draws from a thread, so that a stopped or slow terminal holds up nothing else."""
    changed, closing, latest = threading.Event(), threading.Event(), render(board)

    def show(events: list[Event]) -> None:
        nonlocal latest
        latest = render(board)
        changed.set()

    def draw() -> None:
        while changed.wait() and not closing.is_set():
            changed.clear()
            live.refresh()

    with Live(get_renderable=lambda: latest, auto_refresh=False) as live:
        threading.Thread(target=draw, name="terminal", daemon=True).start()
        try:
            yield show
        finally:
            closing.set()
            changed.set()
