"""`awrad bench`."""

import json
import statistics
import time
from argparse import Namespace
from itertools import chain
from typing import Any

from awrad import config, memory, shipped, speed
from awrad.assembly import as_the_daemon_would
from awrad.audio import files

DEMO_TIMES = 3  # steady to a few per cent, and still only seconds on a Pi
REPORT = """\
heard     {audio_s:.0f} s of {file}, with {phrases} phrases and {voices} voices
CPU       {cpu_per_audio_s:.4f} s per audio second
{stage_lines}
latency   a chunk is {chunk_ms:.0f} ms, and takes {median_ms:.1f} ms to process (median), {worst_ms:.1f} ms at worst,
          so a sound is dealt with within {delay_ms:.0f} ms, or {worst_delay_ms:.0f} ms at worst
memory    {peak_mib} MiB at its peak; the system has {available_mib} MiB more
start-up  {startup_cpu_s:.2f} CPU s, until ready to hear
headroom  {headroom:.1f} times real time, on one core
verdict   {verdict}"""


def bench(options: Namespace) -> None:
    assembly = as_the_daemon_would(config.load(config.find(options.config)))
    assembly.pipeline()
    startup = time.process_time()
    recordings = [shipped.DEMO] * DEMO_TIMES if options.file is None else [options.file]
    found = speed.measure(assembly, chain.from_iterable(map(files.read, recordings)))
    median, worst = statistics.median(found.chunk_times), max(found.chunk_times)
    times = {"chunk": found.chunk_s, "median": median, "worst": worst}
    times |= {"delay": found.chunk_s + median, "worst_delay": found.chunk_s + worst}
    report: dict[str, Any] = {
        "file": options.file or shipped.DEMO.name,
        "audio_s": round(found.seconds, 2),
        "phrases": sum(phrase.kind == "dhikr" for phrase in assembly.models.language.phrases),
        "voices": len(assembly.gallery.names) if assembly.gallery else 0,
        "cpu_per_audio_s": round(found.load, 6),
        "stages": {name: round(load, 6) for name, load in found.stages.items()},
        **{f"{name}_ms": round(1000 * seconds, 2) for name, seconds in times.items()},
        "peak_mib": round(memory.of_process("VmHWM")),
        "available_mib": round(memory.available()),
        "startup_cpu_s": round(startup, 3),
        "headroom": round(1 / found.load, 1),
        "keeps_up": found.keeps_up,
        "verdict": found.verdict,
    }
    stage_lines = "\n".join(f"  {name:8}{load:.4f} {load / found.load:6.1%}" for name, load in found.stages.items())
    print(json.dumps(report) if options.json else REPORT.format(stage_lines=stage_lines, **report))
