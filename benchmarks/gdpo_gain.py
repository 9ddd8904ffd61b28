"""How much of a GDPO step is noise, and what does the run gain over its SFT start?

    python benchmarks/gdpo_gain.py SFT_MODEL OUT [--steps N] [--set KEY=VALUE]

SFT_MODEL is the quickstart's. GDPO runs on new easy diagrams and their edits, each prompt once, and both models are
scored on new test diagrams. Two steps' gradients come from other prompts, so their product measures the part that all
prompts share. The rest of a gradient is noise, which more prompts average out.
"""

import argparse
from pathlib import Path

import pandas as pd
import torch
from transformers import TrainerCallback

from evaluation.examples import choose_examples
from evaluation.intervals import paired_difference
from evaluation.runner import evaluate_model
from figsmith.corpus.assemble import assemble
from figsmith.corpus.splits import Ledger
from figsmith.model.backends import open_backend
from figsmith.model.manifest import MANIFEST, describe_model
from figsmith.settings.params import PROFILES, parse_settings, with_overrides
from figsmith.synthesis.build import build_both
from training.run import train
from training.spec import Folders, JobSpec

PROMPTS_A_STEP = 4


class Agreement(TrainerCallback):
    def __init__(self):
        self.total, self.steps = 0, 0

    def on_pre_optimizer_step(self, args, state, control, model, **_):
        gradient = torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None]).double()
        if gradient.any():
            self.total, self.steps = self.total + gradient / gradient.norm(), self.steps + 1

    @property
    def cosine(self):
        """The mean over all pairs of steps."""
        return float(self.total @ self.total - self.steps) / (self.steps * (self.steps - 1))

    def on_train_end(self, *_, **__):
        print(f"Mean cosine between the gradients of {self.steps} steps: {self.cosine:.4f}")
        if self.cosine > 0:
            print(f"Signal equals noise at {PROMPTS_A_STEP * (1 / self.cosine - 1):.0f} prompts", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    order = f"levels: [easy], train: 0, rl: {given.steps // 2}, test: 16, sketch: 0, varied: 0.1, tikz: 0"
    changes = [f"synthesis.diagrams=[{{{order}}}]", "synthesis.seed=7", "synthesis.edits.share=1"]
    changes += [f"gdpo.steps={given.steps}", f"gdpo.accumulation={PROMPTS_A_STEP}", "gdpo.scheduler=linear"]
    changes += ["gdpo.tasks={image_to_code: 1, image_edit: 1}", "evaluation.limit=null", *given.set]
    text = with_overrides(PROFILES["quickstart"].read_text(), changes, "quickstart")
    settings = parse_settings(text, "quickstart")
    folders = Folders(given.out / "corpus", Path(given.model), given.out / "checkpoints", given.out / "model")
    made = {"synthetic": build_both(settings.synthesis, given.out / "synthetic")}
    corpus = assemble(made, settings.splits, Ledger(given.out / "ledger.parquet"), folders.corpus)
    if not (folders.output / MANIFEST).exists():
        shared = {"hardware": settings.hardware, "data": corpus.digest("rl"), "code": ""}
        spec = JobSpec(parent=describe_model(given.model), gdpo=settings.gdpo, **shared)
        train(spec, folders, lambda report: print(report, flush=True), [Agreement()])
    examples = choose_examples([corpus], "test", settings.evaluation)
    before, after = (
        evaluate_model(name, open_backend(model), examples, settings.evaluation)
        for name, model in (("sft", given.model), ("gdpo", str(folders.output)))
    )
    rows = pd.concat([before, after])
    rows.to_parquet(given.out / "rows.parquet")
    print(rows.groupby(["task", "model"])[["compiled", "node_f1", "edge_f1", "score"]].mean().round(3))
    for task, part in (*after.groupby("task"), ("all", after)):
        gain = paired_difference(part, before)
        print(f"{task}: GDPO less SFT {gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) on {gain.n}")


if __name__ == "__main__":
    main()
