"""Exports an ECAPA-TDNN voice encoder as int8 ONNX, with its gallery of reciters if it has one."""

import json
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from awrad.audio.samples import RATE, Samples
from awrad.errors import AwradError
from awrad.voices import gallery_file
from awrad.voices.encoder import CROP_S, SHORTEST_S, Embeddings, Encoder
from awrad.voices.voice import CENTROIDS, Voice, checked_name
from awrad_export import cohort, graphs, inputs, parity, voice_network
from awrad_export.output import replacing, report

MIN_COSINE = 0.99  # to SpeechBrain's embedding: the difference is then far below that between two crops
EXACT = ("/features/",)  # the spectrum's range does not fit in eight bits


def export(net: voice_network.VoiceNet, path: Path, speech: Samples, threshold: float, voices: Path | None) -> str:
    traced = graphs.trace(
        voice_network.Exportable(net).eval(), {"audio": torch.zeros(RATE)}, ["embedding"], path.parent
    )
    described = {"fingerprint": net.fingerprint(), "size": net.size, "threshold": threshold}
    graphs.quantise(traced, path, EXACT)
    graphs.describe(path, **described, whitening=None)
    if voices:
        whitening = cohort.whitening(Encoder(path), voices).astype(float).round(4).tolist()
        graphs.describe(path, **described, whitening=whitening)
    return check(net, Encoder(path), speech)


def check(net: voice_network.VoiceNet, encoder: Encoder, speech: Samples) -> str:
    def original(audio: Samples) -> Embeddings:
        with torch.inference_mode():
            return np.asarray(net(torch.from_numpy(audio)[None])[0].numpy())

    if len(speech) < SHORTEST_S * RATE:
        raise AwradError("too little speech to check parity: give more with --speech")
    crop = speech[: CROP_S * RATE]
    return "embeddings (cosine) " + parity.check(original, encoder.embed, crop, lambda a, b: float(a @ b), MIN_COSINE)


def published_gallery(folder: Path, net: voice_network.VoiceNet) -> dict[str, Voice]:
    with inputs.expecting(folder / "centroids.pt", "a tensor of centroids"):
        centroids = inputs.tensors(folder / "centroids.pt").detach().float().numpy()
    if centroids.shape[1:] != (CENTROIDS, net.size) or not np.isfinite(centroids).all():
        raise AwradError(f"{folder / 'centroids.pt'}: needs numbers of shape (reciters, {CENTROIDS}, {net.size})")
    with inputs.expecting(folder / "metadata.json", f"JSON whose id_to_reciter names all {len(centroids)} reciters"):
        table = json.loads((folder / "metadata.json").read_bytes())["id_to_reciter"]
        names = [checked_name(table[str(index)]) for index in range(len(centroids))]
    uses, fingerprint = Counter(names), net.fingerprint()
    return {
        name if uses[name] == 1 else f"{name} ({index})": Voice(fingerprint, centroids[index])
        for index, name in enumerate(names)
    }


def main(options: Namespace) -> None:
    checkpoint, speech = voice_network.locate(options.model), inputs.recording(options.speech)
    net, gallery = voice_network.load(checkpoint), options.output.with_suffix(".gallery.json")
    published = (checkpoint.parent / "centroids.pt").exists()
    with ExitStack() as drafts:
        if published:
            voices = published_gallery(checkpoint.parent, net)
            gallery_file.write(drafts.enter_context(replacing(gallery)), voices)
        facts = export(net, drafts.enter_context(replacing(options.output)), speech, options.threshold, options.cohort)
    report(options.output, facts)
    if published:
        report(gallery, f"{len(voices)} voices, for awrad voices load")
