import csv
import io
import json
import random
import re
from itertools import pairwise

import numpy as np
import pytest

from awrad import shipped
from awrad.align.timing import time_word
from support import assert_refused, awrad, write


@pytest.fixture(scope="module")
def result():
    return json.loads(awrad("align", shipped.DEMO).stdout)


def test_segments_hold_the_text_and_ordered_times(result, lexicon):
    segments = result["segments"]
    assert [s.get("special_type") for s in segments] == ["Dhikr"] * 6 + ["Takbir"] * 3 + ["Basmala"] + [None] * 4
    assert [s["matched_text"] for s in segments[-4:]] == [lexicon.text(lexicon.verse(112, n)) for n in range(1, 5)]
    assert (segments[-1]["ref_from"], segments[-1]["ref_to"]) == ("112:4:1", "112:4:5")
    assert all(a["time_from"] < a["time_to"] <= b["time_from"] for a, b in pairwise(segments))


def test_segments_begin_and_end_with_the_voice(result, demo):
    loud = np.flatnonzero(abs(demo) > 0.01) / 16000
    gaps = np.flatnonzero(np.diff(loud) > 0.35)
    voiced = np.array([[loud[0], *loud[gaps + 1]], [*loud[gaps], loud[-1]]]).T
    assert np.abs(voiced - [[s["time_from"], s["time_to"]] for s in result["segments"]]).max() < 0.25


def test_letters_and_phonemes_tile_any_word_whatever_was_heard(lexicon):
    rng = random.Random(0)
    for word in rng.sample(range(lexicon.words), 1500):
        heard = bytes(
            s if rng.random() < 0.7 else rng.randrange(27) for s in lexicon.spelling(word, 0) * rng.randint(1, 2)
        )
        heard = heard[: rng.randint(1, len(heard))]
        edges = sorted(rng.uniform(5, 7) for _ in range(len(heard) + 1))
        timed = time_word(lexicon, word, 0, heard, edges, 1)
        assert "".join(letter for letter, _, _ in timed.letters) == lexicon.word_text(word)
        for parts in (timed.letters, timed.phonemes):
            assert [parts[0][1], parts[-1][2]] == pytest.approx([edges[0], edges[-1]])
            assert all(a[1] < a[2] == b[1] for a, b in pairwise(parts))


def test_a_long_recording_has_every_word_once_with_repeats_and_gaps_marked(result, demo, tmp_path):
    a, b, c, d = (
        demo[int(s["time_from"] * 16000) - 3000 : int(s["time_to"] * 16000) + 9000] for s in result["segments"][-4:]
    )
    path = write(tmp_path / "long.wav", np.concatenate([a, b, d, *[a, b, c, d] * 8]))
    segments = json.loads(awrad("align", path).stdout)["segments"]
    assert [len(s["words"]) for s in segments] == [4, 2, 5, *[4, 2, 4, 5] * 8]
    assert [s["has_missing_words"] for s in segments[:4]] == [False, False, True, False]
    assert [s.get("repeated_ranges") for s in segments[2:4]] == [None, [["112:1:1", "112:1:4"]]]


def test_subtitles_and_the_table_agree_with_the_json(result, tmp_path):
    for format in ("vtt", "srt", "csv"):
        assert awrad("align", shipped.DEMO, "--format", format, "--output", tmp_path).returncode == 0
    vtt, srt, table = ((tmp_path / f"demo.{format}").read_text("utf-8-sig") for format in ("vtt", "srt", "csv"))
    last = result["segments"][-1]
    times = f"00:00:{last['time_from']:06.3f} --> 00:00:{last['time_to']:06.3f}"
    assert vtt.startswith("WEBVTT\n\n")
    assert re.sub(r"<[\d:.]+>", "", vtt).endswith(f"{times}\n{last['matched_text']}\n")
    assert srt.endswith(f"14\n{times.replace('.', ',')}\n{last['matched_text']}\n\n")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [f"{r['surah']}:{r['ayah']}:{r['word']}" for r in rows] == [
        w[0] for s in result["segments"] for w in s["words"]
    ]
    assert_refused(awrad("align", shipped.DEMO, "--format", "csv", "--output", tmp_path), "already exists")


def test_a_bad_file_loses_nothing_of_a_batch(demo, tmp_path):
    cut = write(tmp_path / "cut.wav", demo)
    cut.write_bytes(cut.read_bytes()[: 2 * 16000 * 27])
    done = awrad("align", tmp_path / "missing.wav", cut, shipped.DEMO)
    assert [json.loads(line)["segments"][-1]["ref_to"] for line in done.stdout.splitlines()] == ["112:2:2", "112:4:5"]
    assert (done.returncode, done.stderr.count("\n")) == (1, 2)
