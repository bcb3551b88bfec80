"""Memory in MiB, as Linux reports it: see proc(5)."""

from pathlib import Path


def of_process(field: str, process: int | str = "self") -> float:
    """Such as `VmRSS`, or its peak `VmHWM`."""
    return _read(f"/proc/{process}/status", field)


def available() -> float:
    """To any program, without swapping."""
    return _read("/proc/meminfo", "MemAvailable")


def _read(path: str, field: str) -> float:
    return int(Path(path).read_text().partition(f"{field}:")[2].split()[0]) / 1024
