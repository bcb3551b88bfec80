"""Makes the demo recording: dhikr, then Surat al-Ikhlas, in a synthetic voice."""

from argparse import Namespace
from pathlib import Path

import av
import numpy as np

from awrad import shipped
from awrad.audio.samples import RATE, Samples
from awrad.quran.lexicon import Lexicon
from awrad_export.output import replacing, report
from awrad_export.speech import silence, speak, verse, written

DHIKR = ("s.u.b.ħ.a:.n.a lˤlˤ.aˤ:.h", "ʔ.a.l.ħ.a.m.d.u l.i.ll.a:.h", "ʔ.a.lˤlˤ.aˤ:.h.u ʔ.a.k.b.a.rˤ")
TIMES = 3
VERSES = ((1, 1), (112, 1), (112, 2), (112, 3), (112, 4))
BIT_RATE = 32_000


def record(lexicon: Lexicon) -> Samples:
    parts = [silence(0.5)]
    for phrase in DHIKR:
        parts += [speak(written(phrase), 150), silence(0.15)] * TIMES
    parts.append(silence(1))
    for ref in VERSES:
        parts += [speak(verse(lexicon, *ref), 110), silence(0.5)]
    return np.concatenate(parts)


def save(audio: Samples, path: Path) -> None:
    with av.open(path, "w", format="ogg") as container:
        container.metadata["comment"] = "Synthetic speech, made with eSpeak NG"
        stream = container.add_stream("libopus", rate=RATE, layout="mono", bit_rate=BIT_RATE)
        frame = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def main(options: Namespace) -> None:
    audio = record(Lexicon(shipped.LEXICON))
    with replacing(options.output) as draft:
        save(audio, draft)
    report(options.output, f"{len(audio) / RATE:.1f} s")
