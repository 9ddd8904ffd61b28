"""Times each feature through each interface, at a usual size and at ten times that, beside its peer.

    python -m benchmarks.everything WORKSPACE [--mmdc PATH] [--only FEATURE...] [--seed N]

WORKSPACE has a champion, and is only read. The inputs are new diagrams from the seed, and each command has an
empty cache. Commands and Dagster are timed from a cold start; Python and the server once the model is loaded.
`mmdc` and latexmk are timed on a few items and scaled.
"""

import argparse
import base64
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from tabulate import tabulate

from benchmarks.rendering import mmdc_renders
from figsmith.processes import child

FIGSMITH = Path(sys.executable).with_name("figsmith")
USUAL = {
    "synth": 40,
    "mine": 8,
    "render": 20,
    "export": 40,
    "score": 20,
    "convert": 4,
    "describe": 2,
    "evaluate": 2,
}
PEER_ITEMS = 4


def seconds(work, *given):
    started = time.perf_counter()
    work(*given)
    return time.perf_counter() - started


def command(*words):
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"FIGSMITH_CACHE": cache}
        done = subprocess.run(
            [FIGSMITH, *map(str, words)], env=env, capture_output=True, text=True, check=False
        )
    assert "Traceback" not in done.stderr and done.returncode < 2, done.stderr
    return done.stdout


class Bench:
    def __init__(self, given, scratch):
        self.given, self.scratch = given, scratch
        command(
            "synth",
            "--count",
            240,
            "--seed",
            given.seed,
            "--level",
            "easy",
            "--tikz",
            1,
            "-o",
            scratch / "all",
        )
        command("export", scratch / "all", "-o", scratch / "files")
        self.mermaid, self.tikz = (sorted((scratch / "files").glob(f"*.{end}")) for end in ("mmd", "tex"))

    def fresh(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def folder_of(self, files):
        folder = self.fresh()
        for file in files:
            shutil.copy(file, folder)
        return folder

    def images(self, count, start=0):
        """The same for each interface, spread over the kinds."""
        files = random.Random(0).sample(self.mermaid, len(self.mermaid))
        return [file.with_suffix(".png") for file in files[start:][:count]]

    def dagster(self, asset, *overrides):
        command("init", workspace := self.fresh())
        changes = [word for override in overrides for word in ("--set", override)]
        return seconds(command, "-C", workspace, "run", "--select", asset, *changes)

    def mmdc(self):
        return (
            self.given.mmdc and seconds(mmdc_renders, self.given.mmdc, self.mermaid[:PEER_ITEMS]) / PEER_ITEMS
        )

    def synth(self, count):
        yield (
            "command",
            seconds(command, "synth", "--count", count, "--seed", self.given.seed, "-o", self.fresh()),
        )
        yield "Dagster", self.dagster("synthetic_diagrams", f"synthesis.diagrams=[{{train: {count // 8}}}]")
        yield "mmdc", count * (self.mmdc() or 0)

    def mine(self, count):
        book = self.folder_of(self.tikz[:count])
        yield "command", seconds(command, "mine", book, "--pairing", "lineage", "-o", self.fresh())
        yield "Dagster", self.dagster("mined_figures", f"mining.sources=[{book}]")

        def latexmk(file):
            quiet = {"cwd": self.fresh(), "capture_output": True, "check": True}
            subprocess.run(["latexmk", "-pdf", file], **quiet)
            subprocess.run(["pdftoppm", "-png", f"{file.stem}.pdf", "page"], **quiet)

        yield (
            "latexmk",
            count
            * sum(seconds(latexmk, file) for file in self.tikz[:PEER_ITEMS])
            / PEER_ITEMS
            / os.cpu_count(),
        )

    def render(self, count):
        from figsmith.languages import render

        yield "command", seconds(command, "render", *self.mermaid[:count], "-o", self.fresh())
        render("mermaid", ["flowchart LR\nwarm"])
        yield (
            "Python",
            seconds(render, "mermaid", [f"{file.read_text()}\n%% {count}" for file in self.mermaid[:count]]),
        )
        yield "mmdc", count * (self.mmdc() or 0)

    def export(self, count):
        command("synth", "--count", count, "--kind", "packet", "-o", corpus := self.fresh())
        yield "command", seconds(command, "export", corpus, "-o", self.fresh())

    def score(self, count):
        reference, predicted = self.folder_of(self.mermaid[:count]), self.fresh()
        for file in reference.iterdir():
            (predicted / file.name).write_text("\n".join(file.read_text().splitlines()[:-1]))
        yield "command", seconds(command, "score", predicted, reference)
        yield "mmdc", count * (self.mmdc() or 0)

    def _predict(self, task, count):
        from figsmith.api import load

        images, first = self.images(count), self.images(1, start=-1)
        yield "command", seconds(command, "-C", self.given.workspace, task, *images)
        os.environ["FIGSMITH_CACHE"] = str(self.fresh())
        ask = getattr(load(workspace=self.given.workspace), task)
        ask(first)
        yield "Python", seconds(ask, images)
        os.environ["FIGSMITH_CACHE"] = str(self.fresh())
        with self.server() as post:
            post(task, first)
            yield "served", seconds(post, task, images)

    def convert(self, count):
        yield from self._predict("convert", count)
        yield "Transformers", self.transformers(self.images(count))

    def describe(self, count):
        yield from self._predict("describe", count)

    def evaluate(self, count):
        images = self.images(count)
        data = self.folder_of([*images, *(image.with_suffix(".mmd") for image in images)])
        words = ["evaluate", "--model", "champion", "--data", data, "--metrics", "chrf", "-o", self.fresh()]
        yield "command", seconds(command, "-C", self.given.workspace, *words)

    def package(self):
        return json.loads(command("-C", self.given.workspace, "lineage", "--json"))["package"]

    def transformers(self, images):
        """Our batches, with Transformers' own decoding. It gets our features, or its replies would differ."""
        from figsmith.model.encoding import Encoding
        from figsmith.model.families import family_of
        from figsmith.model.features import skip_padding
        from figsmith.model.manifest import describe_model
        from figsmith.model.tasks import TASKS
        from figsmith.model.weights import best_dtype, load_weights
        from figsmith.registry import WEIGHTS
        from figsmith.settings.models import Decoding

        manifest = describe_model(folder := f"{self.package()}/{WEIGHTS}")
        model, processor = load_weights(folder, manifest, best_dtype())
        model.set_attn_implementation("sdpa")
        if manifest.skip_padding:
            skip_padding(model)
        encoding, prompt = (
            Encoding(processor, family_of(model), manifest.resolution),
            TASKS["image_to_code"].prompt("mermaid"),
        )

        def generate(batch):
            pictures = [encoding.pad(encoding.crop(image.read_bytes())) for image in batch]
            model.generate(
                **encoding.questions([prompt] * len(batch), pictures), max_new_tokens=manifest.max_tokens
            )

        size = Decoding().batch_size
        return sum(seconds(generate, images[start : start + size]) for start in range(0, len(images), size))

    @contextmanager
    def server(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        words = ["models", "serve", "-m", self.package(), "--env-manager", "local", "-p", port]

        def post(task, images):
            rows = [
                {"task": task, "image": base64.b64encode(image.read_bytes()).decode()} for image in images
            ]
            httpx.post(
                f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows}, timeout=None
            ).raise_for_status()

        with child("mlflow", *words, log=self.scratch / "server.log") as process:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/ping")
                    break
                time.sleep(0.5)
            yield post


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--mmdc")
    parser.add_argument("--only", nargs="+", choices=USUAL, default=USUAL)
    parser.add_argument("--seed", type=int, default=int(time.time()))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FIGSMITH_CACHE"] = f"{scratch}/cache"
        bench, rows = Bench(given, Path(scratch)), []
        for feature in given.only:
            small, large = (dict(getattr(bench, feature)(USUAL[feature] * times)) for times in (1, 10))
            rows += [(feature, USUAL[feature], way, small[way], large[way]) for way in small if small[way]]
            print(rows[-len(small) :], file=sys.stderr, flush=True)
        rows += [
            (" ".join(words), 1, "command", seconds(command, *words), None)
            for words in (["--help"], ["doctor"])
        ]
    print(
        tabulate(rows, ["Feature", "Items", "Through", "Seconds", "At ten times"], "github", floatfmt=".2f")
    )


if __name__ == "__main__":
    main()
