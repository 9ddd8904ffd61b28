"""Input past each stated limit, given to the real command under a cap on memory and processor time."""

import gzip
import json
import resource
import shutil
import sqlite3
import struct
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from figsmith.corpus.store import Corpus

CPU_SECONDS = 20
MEMORY_BYTES = 1 << 30
PICTURE = "\\begin{tikzpicture}%s\\end{tikzpicture}"


def capped(folder, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, resource.RLIM_INFINITY))

    command = [Path(sys.executable).with_name("figsmith"), *words]
    done = subprocess.run(command, cwd=folder, preexec_fn=cap, text=True, capture_output=True, check=False)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def huge_file(path):
    with path.open("wb") as file:
        file.write(b"flowchart LR\n")
        file.truncate(2 * MEMORY_BYTES)


def test_an_image_of_too_many_pixels(tmp_path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">2I5B", 12_000, 12_000, 8, 2, 0, 0, 0))
    (tmp_path / "wall.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(b"")))
    assert "120 megapixels" in capped(tmp_path, "edit", "wall.png", "Rename it.")


@pytest.mark.parametrize(
    "words", [("render", "a.mmd", "-o", "out"), ("score", "a.mmd", "a.mmd"), ("edit", "a.mmd", "Rename it.")]
)
def test_a_code_file_larger_than_memory(tmp_path, words):
    huge_file(tmp_path / "a.mmd")
    assert "over the limit of 200,000 characters" in capped(tmp_path, *words)


def test_a_diagram_of_too_many_edges(figsmith, tmp_path):
    (tmp_path / "a.mmd").write_text("flowchart LR\n" + "".join(f"n{n} --> n{n + 1}\n" for n in range(5000)))
    assert (
        "limit exceeded" in json.loads(figsmith("render", tmp_path, "-o", tmp_path, "--json").stdout)["error"]
    )


def test_an_archive_that_expands_past_memory(tmp_path):
    (tmp_path / "1801.00001v1.gz").write_bytes(gzip.compress(b" " * 2**24) * 128)
    assert "expands past 200 MB" in capped(tmp_path, "mine", "1801.00001v1.gz", "-o", "out")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"main.tex": PICTURE % r"\input{again}", "again.tex": r"\input{again}"}, "input too deep"),
        (
            {"main.tex": PICTURE % r"\input{f0}"}
            | {f"f{n}.tex": rf"\input{{f{n + 1}}}" * 9 for n in range(20)}
            | {"f20.tex": "x"},
            "input too large",
        ),
    ],
)
def test_inputs_without_end(tmp_path, files, reason):
    (tmp_path / "book").mkdir()
    for name, text in files.items():
        (tmp_path / "book" / name).write_text(text)
    capped(tmp_path, "mine", "book", "-o", "out")
    assert [reject.reason for reject in Corpus.open(tmp_path / "out").rejects.read()] == [reason]


def test_a_full_disk_is_named_whichever_database_meets_it(figsmith, tmp_path, monkeypatch):
    def fill(*_):
        with closing(sqlite3.connect(tmp_path / "full.db")) as database:
            database.execute("PRAGMA max_page_count = 1")
            database.execute("CREATE TABLE renders (key)")

    monkeypatch.setattr("figsmith.cache._open", fill)
    (tmp_path / "a.mmd").write_text("flowchart LR\nA --> B")
    result = figsmith("render", tmp_path / "a.mmd", "-o", tmp_path)
    assert result.exit_code == 1 and "disk is full" in result.stderr


def test_a_store_whose_making_ran_out_of_space_is_made_again(figsmith, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    figsmith("init", tmp_path)
    command = [Path(sys.executable).with_name("figsmith"), "-C", tmp_path, "status"]
    stopped = subprocess.run(command, preexec_fn=cap, text=True, capture_output=True, check=False)
    assert stopped.returncode == 1 and "disk is full" in stopped.stderr, stopped.stderr
    assert not list((tmp_path / "mlflow").iterdir())
    assert "Champion: none yet" in figsmith("-C", tmp_path, "status").stdout


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_rendering_opens_no_connection(tmp_path):
    (tmp_path / "a.mmd").write_text("flowchart LR\n  Unheard --> Of")
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", "calls"]
    command = [Path(sys.executable).with_name("figsmith"), "render", "a.mmd", "-o", "out"]
    subprocess.run([*trace, *command], cwd=tmp_path, check=True)
    assert (tmp_path / "out/a.png").exists() and "AF_INET" not in (tmp_path / "calls").read_text()
