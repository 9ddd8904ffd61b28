"""Figsmith's Mermaid rendering against `mmdc`, a file each, on the same diagrams and the same cores.

    python benchmarks/rendering.py --mmdc PATH/TO/mmdc

Our times are of the whole `figsmith render` command with an empty cache, the browser's start included.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

from figsmith.languages import get_language
from figsmith.languages.mermaid.browser import find_chromium
from figsmith.machine import worker_count
from figsmith.synthesis.generators import GENERATORS
from figsmith.synthesis.sampling import generate, write


def mmdc_renders(mmdc: str, files: list[Path]) -> list[bool]:
    """Whether `mmdc` draws each file, with our browser and as many at once as we have workers."""
    with TemporaryDirectory() as scratch:
        config = Path(scratch, "puppeteer.json")
        flags = ["--host-resolver-rules=MAP * ^NOTFOUND", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        config.write_text(json.dumps({"executablePath": find_chromium(), "args": flags}))

        def draw(file: Path) -> bool:
            command = [mmdc, "-q", "-p", config, "-i", file, "-o", Path(scratch, f"{file.stem}.png")]
            return subprocess.run(command, capture_output=True, timeout=120).returncode == 0

        with ThreadPoolExecutor(worker_count()) as threads:
            return list(threads.map(draw, files))


def command_seconds(*words: str | Path) -> float:
    with TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("figsmith"), "render", *words, "-o", Path(scratch, "out")]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | {"FIGSMITH_CACHE": scratch}, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mmdc", default="mmdc")
    parser.add_argument("--count", type=int, default=240, help="diagrams for us")
    parser.add_argument("--peer-count", type=int, default=8, help="diagrams for mmdc")
    options = parser.parse_args()
    mix = islice(cycle(product(("medium", "easy", "hard"), GENERATORS)), options.count)
    codes = [write(generate(kind, level, "train", seed)) for seed, (level, kind) in enumerate(mix)]
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.mmd") for number in range(len(codes))]
        for file, code in zip(files, codes, strict=True):
            file.write_text(code, encoding="utf-8")
        start = time.perf_counter()
        assert all(mmdc_renders(options.mmdc, files[: options.peer_count]))
        peer = (time.perf_counter() - start) / options.peer_count
        print(f"{worker_count()} workers. mmdc: {peer * 1000:.0f} ms a file")
        print(f"one file, from a cold start: {command_seconds(files[0]):.2f} s")
        seconds = {
            "clean": command_seconds(folder, "--style", "clean"),
            "sketch": command_seconds(folder, "--style", "sketch"),
        }
    start = time.perf_counter()
    assert all(result.ok for result in get_language("mermaid").compile(codes, image=False, timeout=30))
    seconds["verdict and structure"] = time.perf_counter() - start
    for name, total in seconds.items():
        print(
            f"{name}: {total / len(codes) * 1000:.0f} ms a file, {peer * len(codes) / total:.1f} times mmdc"
        )


if __name__ == "__main__":
    main()
