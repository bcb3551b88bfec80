"""`awrad pair`."""

import os
from argparse import Namespace
from pathlib import Path

import segno

from awrad import config, state
from awrad.errors import AwradError
from awrad.link import pairing

PICTURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
SCALE = 12  # points a square: about 17 cm across on paper, which a phone reads from across a room


def pair(options: Namespace) -> None:
    settings, folder = config.load(config.find(options.config)), config.state_dir()
    if options.picture and options.picture.suffix.lower() not in PICTURES:
        raise AwradError(f"{options.picture}: the picture's name must end in {' or '.join(PICTURES)}")
    if options.picture and options.picture.exists():
        raise AwradError(f"{options.picture} already exists")
    if options.host is not None and not pairing.HOST.fullmatch(options.host):
        raise AwradError(f"--host must be a host's name or an IP address, not {options.host!r}")
    secret = pairing.rotate(folder) if options.rotate else pairing.secret(folder)
    if options.secret:
        print(pairing.wall_key(secret) if options.wall else secret)
        return
    hosts = [options.host] if options.host else pairing.hosts(settings.bind)
    first, *others = (pairing.link(host, settings.page_port, secret, options.wall) for host in hosts)
    code = segno.make_qr(first)
    code.terminal(compact=True)
    print(f"Scan this on the device's network, or open\n  {first}")
    if others:
        print("If the phone cannot find that name, these work until the address changes (--host gives their code):")
        print(*(f"  {link}" for link in others), sep="\n")
    print("This link can only watch." if options.wall else "Whoever has this link can see and change the history.")
    if options.rotate:
        print("Earlier links stop working within a second.")
    if options.picture:
        _save(code, options.picture)
        print(f"The code is saved in {options.picture}")


def _save(code: segno.QRCode, path: Path) -> None:
    with state.named_errors(path), open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        code.save(file, kind=PICTURES[path.suffix.lower()], scale=SCALE, light="white")
