import os
import signal
import subprocess

import numpy as np
import psutil
import pytest

from awrad import batch, memory, shipped
from support import assert_refused, awrad, command_line, running, wait_for, write


@pytest.fixture(scope="module")
def long(demo, tmp_path_factory):
    return write(tmp_path_factory.mktemp("long") / "long.wav", np.tile(demo, 30))


def workers_of(process):
    wait_for(lambda: len(psutil.Process(process.pid).children()) == 2)
    return psutil.Process(process.pid).children()


def is_gone(worker):
    try:
        return worker.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("command", [["replay"], ["replay", "--json"], ["align"]], ids=" ".join)
def test_workers_print_what_one_process_does(command, tasbeeh, tmp_path):
    short, cut = write(tmp_path / "short.wav", tasbeeh), write(tmp_path / "cut.wav", tasbeeh)
    cut.write_bytes(cut.read_bytes()[:150_000])
    line = command_line([*command, shipped.DEMO, tmp_path / "missing", cut, short, tmp_path, short])
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
    alone, together = (subprocess.run([*line, "--jobs", jobs], **merged) for jobs in "13")
    assert (together.returncode, together.stdout) == (1, alone.stdout)
    assert together.stdout.count(b"awrad: ") == 3


def test_workers_wait_when_too_much_is_held(monkeypatch, capsys):
    def job(file, out, progress):
        for _ in range(int(file)):
            out.write(file * 40_000)
            progress(0.5)

    def receive(relay, receive=batch._Relay._receive):
        receive(relay)
        held.append(relay._held)

    held, files = [], ["90", "50", "1", "70", "2"]
    monkeypatch.setattr(batch, "REPORT_S", 0)
    monkeypatch.setattr(batch, "MAX_HELD", 100_000)
    monkeypatch.setattr(batch._Relay, "_receive", receive)
    assert batch.run(job, files, 3) == 0
    assert capsys.readouterr().out == "".join(file * 40_000 * int(file) for file in files)
    assert max(held) <= 100_000 + 3 * 80_000


def test_workers_are_as_many_as_cores_files_and_memory_allow(monkeypatch, tmp_path):
    def count(files, mib, wanted=None):
        monkeypatch.setattr(memory, "available", lambda: mib)
        return batch.count_workers(files, wanted)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    monkeypatch.setattr(memory, "of_process", lambda _: 80)
    assert [count(["a"] * files, 4000) for files in (1, 3, 9)] == [1, 3, 4]
    assert [count(["a"] * 9, mib) for mib in (10, 100, 200)] == [1, 1, 2]
    assert count(["a"] * 9, 10, wanted=6) == 6
    os.mkfifo(tmp_path / "pipe")
    assert count(["a", str(tmp_path / "pipe")], 4000, wanted=2) == 1
    assert_refused(awrad("replay", shipped.DEMO, "--jobs", 0), "1 or more")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_no_worker_and_no_half_of_a_result(long, tmp_path, stop):
    (other := tmp_path / "other.wav").symlink_to(long)
    with running("align", long, other, "--jobs", 2, "--output", tmp_path / "out", process_group=0) as process:
        workers = workers_of(process)
        wait_for(lambda: len(list(tmp_path.glob("out/.*.part"))) == 2)
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        assert process.communicate()[1] == ""
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    wait_for(lambda: all(map(is_gone, workers)))
    assert not list((tmp_path / "out").iterdir())


def test_a_closed_pipe_leaves_no_worker(long):
    with running("replay", "--json", long, long, "--jobs", 2, stdout=subprocess.PIPE) as process:
        workers = workers_of(process)
        process.stdout.close()
        assert (process.wait(60), any(worker.is_running() for worker in workers)) == (141, False)
        assert process.stderr.read() == ""


@pytest.mark.parametrize("killed", [1, 2])
def test_a_killed_worker_fails_its_file_alone(capsys, killed):
    def job(file, out, progress):
        if file == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        out.write(file)

    assert batch.run(job, ["a", *["fatal"] * killed, "b", "c"], 2) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n"), "fatal: its worker was stopped" in error) == ("abc", killed, True)
