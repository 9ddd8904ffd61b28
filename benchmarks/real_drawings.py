"""Does the sketch style teach a model to read real drawings better than TechING's augmentation of clean renders?

    python benchmarks/real_drawings.py PHOTOS OUT [--steps N] [--arm sketch|clean]

Both arms train the `cpu` profile's model on the same generated flowcharts, for the same steps. PHOTOS, a folder of
images with .mmd beside them, is only scored. Names begin with their series (`ex00_...`). The swapped score gives each
drawing the model's answer for a drawing of another series, which shows what it earns without reading.
A run resumes where it stopped.
"""

import argparse
from pathlib import Path

from evaluation.blind import series_of, swapped_rows
from evaluation.examples import examples_of, name_of
from evaluation.intervals import paired_difference
from evaluation.runner import evaluate_model
from figsmith.corpus.assemble import assemble
from figsmith.corpus.imports import read_folder
from figsmith.corpus.splits import Ledger
from figsmith.model.backends import open_backend
from figsmith.model.manifest import MANIFEST, describe_model
from figsmith.settings.params import PROFILES, parse_settings, with_overrides
from figsmith.synthesis.build import build_diagrams
from training.run import train
from training.spec import Folders, JobSpec

ARMS = {"sketch": (1, "light"), "clean": (0, "teching")}
SHOWN = ["compiled", "node_f1_tolerant", "edge_f1_tolerant", "node_f1", "swapped"]


def settings_for(arm, steps, more):
    sketch, augmentation = ARMS[arm]
    orders = [
        f"{{kinds: [flowchart], levels: [{level}], train: {n * steps}, sketch: {sketch}}}"
        for level, n in (("medium", 1), ("large", 3))
    ]
    changes = [
        f"synthesis.diagrams=[{', '.join(orders)}]",
        f"sft.steps={steps}",
        f"sft.augmentation={augmentation}",
    ]
    changes += ["sft.tasks={image_to_code: 1}", "sft.emphasis={}", "sft.batch_size=1", "sft.accumulation=4"]
    changes += ["evaluation={tasks: [image_to_code], limit: null, metrics: [], decoding: {max_tokens: 384}}"]
    return parse_settings(with_overrides(PROFILES["cpu"].read_text(), changes + more, "cpu"), "cpu")


def trained(settings, home):
    folders = Folders(home / "corpus", None, home / "checkpoints", home / "model")
    if not (folders.output / MANIFEST).exists():
        diagrams = build_diagrams(settings.synthesis, home / "diagrams")
        corpus = assemble(
            {"diagrams": diagrams}, settings.splits, Ledger(home / "ledger.parquet"), folders.corpus
        )
        start = describe_model(settings.model.base).model_copy(
            update=settings.model.model_dump(include={"resolution", "skip_padding"})
        )
        spec = JobSpec(
            parent=start, sft=settings.sft, hardware=settings.hardware, data=corpus.digest(), code=""
        )
        train(spec, folders, lambda report: report.get("step", 0) % 10 or print(report, flush=True))
    return folders.output


def scored(arm, model, examples, evaluation):
    rows = evaluate_model(arm, open_backend(model), examples, evaluation)
    return rows.assign(series=series_of(rows), swapped=swapped_rows(rows, examples)["node_f1_tolerant"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=120)
    parser.add_argument("--arm", choices=ARMS, action="append")
    parser.add_argument("--series", action="append", help="Score only these.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given, rows = parser.parse_args(), {}
    for arm in given.arm or ARMS:
        settings = settings_for(arm, given.steps, given.set)
        examples = examples_of(read_folder(given.photos, "photos", "test"), settings.evaluation)
        examples = [e for e in examples if not given.series or name_of(e).startswith(tuple(given.series))]
        rows[arm] = scored(arm, trained(settings, given.out / arm), examples, settings.evaluation)
        rows[arm].to_parquet(given.out / arm / "rows.parquet")
        print(f"\n{arm}\n{rows[arm].groupby('series')[SHOWN].mean().round(3)}", flush=True)
    if len(rows) == 2:
        for series, ours in rows["sketch"].groupby("series"):
            gain = paired_difference(ours, rows["clean"], "node_f1_tolerant")
            print(f"{series}: sketch less clean {gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})")


if __name__ == "__main__":
    main()
