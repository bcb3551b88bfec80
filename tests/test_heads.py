import hashlib
import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

from awrad.acoustic.hearing import Heard, Hearing
from awrad.audio.samples import RATE
from awrad.dhikr.head_counter import HeadCounter
from awrad.dhikr.head_features import FILES, HOP, WIDTH, Features
from awrad.dhikr.heads import Heads
from awrad.dhikr.phrases import Phrase, built_in
from awrad.errors import AwradError
from awrad_export.speech import silence, speak, written
from support import assert_refused, counts

pytestmark = pytest.mark.export

TASBIH, TAHLIL, HAWQALA = "subhanallah", "la_ilaha_illa_allah", "la_hawla_wala_quwwata"
LONG, YUNUS = "la_ilaha_illa_allah_wahdahu", "la_ilaha_illa_anta"
WINDOWS = {TASBIH: 16, TAHLIL: 16, HAWQALA: 12, LONG: 56, YUNUS: 32}


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        return import_module("heads")


@pytest.fixture(scope="module")
def trained(bench, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    bench.train(folder, WINDOWS, rounds=30)
    return Heads(folder, built_in())


def write_head(path, frames=16, column=0, width=WIDTH, outputs=1):
    """A head whose score is one number of its latest frame. Its batch is fixed, as in openWakeWord's exports."""
    import onnx

    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        head (float[1, {frames}, {width}] x) => (float[1, {outputs}] y) {{ flat = Flatten(x)  y = MatMul(flat, w) }}""")
    weights = np.zeros((frames, width, outputs), np.float32)
    weights[-1, column] = 1
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.reshape(-1, outputs), "w"))
    onnx.save(model, path)


@pytest.fixture
def folder(bench, tmp_path):
    folder = tmp_path / "heads"
    folder.mkdir()
    for name in FILES:
        shutil.copy(bench.feature_models() / name, folder)
    for column, (phrase, frames) in enumerate(WINDOWS.items()):
        write_head(folder / bench.file_name(phrase), frames, column)
    return folder


def play(folder, *peaks, closed=range(0)):
    """The counts, when each phrase's head gives a score for some frames: (phrase, frames, score)."""
    heads = Heads(folder, built_in())
    heads.features = SimpleNamespace(quiet=np.zeros((1, WIDTH), np.float32), stream=lambda: lambda x: x[None, :WIDTH])
    script = np.zeros((400, HOP), np.float32)
    for phrase, frames, score in peaks:
        script[frames, list(WINDOWS).index(phrase)] = score
    counter = HeadCounter(heads)
    chunks = (Heard(0, HOP, None, 0, None if i in closed else np.zeros(1), chunk) for i, chunk in enumerate(script))
    return [(e.at, e.phrase, e.delta, e.total) for i, heard in enumerate(chunks) for e in counter.hear(heard, i)]


def listen(models, heads, speech):
    audio = speech + np.random.default_rng(1).normal(0, 1e-3, len(speech)).astype(np.float32)
    hearing, counter = Hearing(models.acoustic), HeadCounter(heads)
    chunks = [*hearing.feed(audio), *hearing.finish()]
    return [count for heard in chunks for count in counter.hear(heard, heard.end / RATE)] + [*counter.settle(0)]


@pytest.mark.parametrize("block", [HOP, 5120, 777])
def test_features_match_openwakeword(bench, demo, block):
    from openwakeword.utils import AudioFeatures

    pcm = (demo[: 75 * HOP] * 32768 + np.random.default_rng(0).normal(0, 10, 75 * HOP)).astype(np.int16)
    oracle = AudioFeatures(*(str(bench.feature_models() / name) for name in FILES))
    for hop in pcm.reshape(-1, HOP):
        oracle(hop)
    step, audio = Features(bench.feature_models()).stream(), pcm.astype(np.float32) / 32768
    ours = np.concatenate([step(audio[start : start + block]) for start in range(0, len(audio), block)])
    assert ours.shape == (75, WIDTH)
    # The first ten frames reach back before the stream, where each assumes something else.
    assert np.abs(ours[10:] - oracle.get_features(65)[0]).max() < 1e-3


@pytest.mark.parametrize("phrase", WINDOWS)
def test_trained_heads_of_every_window_count_their_phrase(bench, models, trained, phrase):
    saying = speak(written(bench.PHRASES[phrase][1]), 150) / 2  # a voice that they were not trained on
    events = listen(models, trained, np.concatenate([silence(1), *[saying, silence(0.6)] * 2, silence(9), saying]))
    assert counts(events) == {phrase: 3}
    if phrase == LONG:
        assert (TAHLIL, -1) in [(event.phrase, event.delta) for event in events]


def test_settling_scores_the_last_part_of_a_frame(bench, trained):
    audio = np.concatenate([silence(1), speak(written(bench.PHRASES[TASBIH][1]), 150) / 2, silence(1)])

    def hear(counter, start, end):
        return list(counter.hear(Heard(start, end, None, 0, np.zeros(1), audio[start:end]), 0))

    whole, cut = HeadCounter(trained), HeadCounter(trained)
    fires = next(start for start in range(0, len(audio), HOP) if hear(whole, start, start + HOP)) + HOP
    assert hear(cut, 0, fires - 1) == []
    assert counts(cut.settle(0)) == {TASBIH: 1}
    assert counts(cut.settle(0)) == {}


def test_the_window_comes_from_the_head_and_not_its_name(folder):
    write_head(folder / f"dhikr_{YUNUS}_32.onnx", frames=40)
    (folder / "._tasbeeh_subhanallah.onnx").write_text("macOS")
    assert {head.phrase: head.frames for head in Heads(folder, built_in()).heads} == WINDOWS | {YUNUS: 40}


def test_an_own_phrase_can_have_a_head(folder):
    write_head(folder / "tasbeeh_own.onnx")
    assert Heads(folder, [*built_in(), Phrase("own", "dhikr", ())]).heads[-1].phrase == "own"


def test_each_phrase_has_its_threshold(folder):
    peaks = (TASBIH, 10, 0.4), (HAWQALA, 50, 0.4), (TASBIH, 90, 0.25), (HAWQALA, 130, 0.5)
    assert play(folder, *peaks) == [(10, TASBIH, 1, 1), (130, HAWQALA, 1, 1)]
    (folder / "thresholds.toml").write_text(f"{TASBIH} = 0.2\n{HAWQALA} = 0.6")
    assert play(folder, *peaks) == [(10, TASBIH, 1, 1), (90, TASBIH, 1, 2)]


def test_a_head_rests_after_it_fires(folder):
    assert [at for at, *_ in play(folder, (TASBIH, range(31), 1))] == [0, 15, 30]
    assert [at for at, *_ in play(folder, (LONG, range(31), 1))] == [0, 28]
    (folder / "thresholds.toml").write_text("refractory_seconds = 0.8")
    assert [at for at, *_ in play(folder, (TASBIH, range(31), 1))] == [0, 10, 20, 30]


def test_a_closed_gate_hears_nothing_and_does_not_end_the_rest(folder):
    peaks = (TASBIH, range(10, 105), 1), (HAWQALA, 50, 1)
    assert play(folder, *peaks, closed=range(15, 100)) == [(10, TASBIH, 1, 1)]


def test_a_long_phrase_withdraws_its_opening_and_nothing_else(folder):
    events = play(folder, (TAHLIL, [10, 30], 1), (TASBIH, 50, 1), (LONG, 100, 1))
    assert events[2:] == [(50, TASBIH, 1, 1), (100, TAHLIL, -1, 1), (100, LONG, 1, 1)]


def test_a_long_phrase_silences_its_opening(folder):
    assert play(folder, (YUNUS, 10, 1), (TAHLIL, range(10, 26), 1)) == [(10, YUNUS, 1, 1), (25, TAHLIL, 1, 1)]


@pytest.mark.parametrize("later", [(LONG, 300, 1), (HAWQALA, 30, 1)])
def test_an_old_or_unlike_count_stands(folder, later):
    assert [delta for _, _, delta, _ in play(folder, (TAHLIL, 10, 1), later)] == [1, 1]


def put(name, text):
    return lambda folder: (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "No such file"),
        (lambda folder: [path.unlink() for path in folder.iterdir()], "holds no heads"),
        (lambda folder: (folder / FILES[0]).unlink(), "melspectrogram.onnx: missing"),
        (lambda folder: shutil.copy(folder / FILES[0], folder / FILES[1]), "not openWakeWord's feature models"),
        (put("tasbeeh_salawat.onnx", "text"), "tasbeeh_salawat.onnx: cannot load"),
        (lambda folder: shutil.copy(folder / FILES[1], folder / "tasbeeh_salawat.onnx"), "not a head: it takes"),
        (lambda folder: write_head(folder / "tasbeeh_salawat.onnx", width=40), "not a head: it takes"),
        (lambda folder: write_head(folder / "tasbeeh_salawat.onnx", outputs=2), "does not give one score"),
        (put("alexa.onnx", ""), "a head is named"),
        (put("tasbeeh_salawaat.onnx", ""), "unknown phrase 'salawaat'; did you mean 'salawat'"),
        (put("tasbeeh_basmala.onnx", ""), "unknown phrase 'basmala'"),
        (put("dhikr_subhanallah_12.onnx", ""), "a second head for subhanallah"),
        (put("thresholds.toml", "subhanalah = 0.4"), "did you mean 'subhanallah'"),
        (put("thresholds.toml", "subhanallah = 'high'"), "must be a number"),
        (put("thresholds.toml", "subhanallah = 30"), "at most 1, not 30"),
        (put("thresholds.toml", "subhanallah = 0"), "above 0"),
        (put("thresholds.toml", "subhanallah = nan"), "not nan"),
        (put("thresholds.toml", "refractory_seconds = 1200"), "at most 60"),
        (put("thresholds.toml", "subhanallah: 0.4"), "not valid TOML"),
    ],
)
def test_a_bad_folder_gets_one_line(folder, capfd, damage, cause):
    damage(folder)
    with pytest.raises(AwradError, match=cause) as error:
        Heads(folder, built_in())
    assert "\n" not in str(error.value)
    assert capfd.readouterr().err == ""


@pytest.fixture
def fetch(folder, tmp_path):
    """Runs the exporter against a mock of the hub and of openWakeWord's release, both serving `folder`."""

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_HEAD(self):
            listed = [path.name for path in folder.iterdir() if path.name not in FILES]
            tree = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in [*listed, "README.md"]]
            pages = {f"/author/heads/resolve/main/{name}": (folder / name).read_bytes() for name in listed}
            pages |= {f"/release/{name}": (folder / name).read_bytes() for name in FILES}
            pages["/api/models/author/heads/tree/main"] = json.dumps(tree).encode()
            body = pages.get(self.path.partition("?")[0], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return body

    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = os.environ | {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hf"), "no_proxy": "127.0.0.1"}
        env |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_OFFLINE": "0"}

        def run(repository="author/heads", features="{url}/release"):
            options = {"repository": repository, "features": features.format(url=url)}
            program = f"""if True:
                import argparse, pathlib, awrad.program
                parser = argparse.ArgumentParser()
                parser.set_defaults(job="awrad_export.heads:main", output=pathlib.Path("out"), **{options})
                raise SystemExit(awrad.program.execute(parser, []))"""
            return subprocess.run(
                [sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, text=True
            )

        yield run
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("features", ["{url}/release", "heads"])
def test_the_exporter_fetches_a_folder_that_loads(fetch, folder, tmp_path, features):
    done = fetch(features=features)
    assert f"{LONG}: 56 frames, threshold 0.5" in done.stdout, done.stderr
    assert_refused(fetch(), "out: not empty")
    assert contents(tmp_path / "out") == contents(folder)


def test_a_failed_fetch_leaves_nothing(fetch, folder, tmp_path):
    assert_refused(fetch(repository="author/absent"), "author/absent: cannot download")
    assert_refused(fetch(features="{url}/absent"), "cannot fetch melspectrogram.onnx: Not Found")
    (folder / "tasbeeh_salawat.onnx").write_text("damaged")
    assert_refused(fetch(), "tasbeeh_salawat.onnx: cannot load")
    assert {path.name for path in tmp_path.iterdir()} <= {"heads", "hf"}
