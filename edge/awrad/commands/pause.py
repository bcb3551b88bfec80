"""`awrad pause` and `awrad resume`."""

from argparse import Namespace

from awrad import config, state


def pause(options: Namespace) -> None:
    _set(True, "paused: the microphone closes within a second, until `awrad resume`")


def resume(options: Namespace) -> None:
    _set(False, "resumed")


def _set(paused: bool, done: str) -> None:
    folder = config.state_dir()
    state.set_paused(folder, paused)
    print(done if state.in_use(folder) else f"noted for the next start: no daemon is running on {folder}")
