"""Figsmith's SFT and GDPO steps against stock TRL's, on the same model, draws, resolution and precision.

    python benchmarks/training_speed.py CORPUS SFT_MODEL

CORPUS is a workspace's data/corpus and SFT_MODEL a trained adapter, both from the quickstart. Stock TRL gets
Figsmith's prepared images and arguments, so it pays for neither 13 tiles nor activation checkpointing.
"""

import argparse
import dataclasses
import os
import statistics
import tempfile
import time
from pathlib import Path

from transformers import PrinterCallback, TrainerCallback
from trl import GRPOTrainer, SFTTrainer

from figsmith.model.manifest import describe_model
from figsmith.settings.training import Gdpo, Hardware, Sft
from training.run import build_trainer
from training.spec import Folders, JobSpec


class Clock(TrainerCallback):
    def __init__(self):
        self.ticks, self.losses = [], []

    def on_log(self, args, state, control, logs, **_):
        if "loss" in logs:
            self.ticks.append(time.perf_counter())
            self.losses.append(logs["loss"])


def as_stock(trainer, mixture):
    """The same job with none of Figsmith's changes to the model or the trainer."""
    plain = trainer.model.get_base_model()
    del plain.model.get_image_features
    plain.set_attn_implementation("sdpa")
    if isinstance(trainer, GRPOTrainer):
        trainer.__class__ = GRPOTrainer
        return trainer

    def row(draw):
        example, encoding = mixture.example(draw), mixture.encoding
        # As plain text, or TRL would also train on the line break that follows the end of the turn.
        prompt = encoding.processor.apply_chat_template(
            encoding.conversation(example.prompt, True), add_generation_prompt=True
        )
        answer = f" {example.answer}{encoding.tokenizer.eos_token}"
        return {"prompt": prompt, "completion": answer, "images": [mixture.picture(example, draw["seed"])]}

    del plain.forward
    arguments = dataclasses.replace(trainer.args, dataset_kwargs=None)
    rows = trainer.train_dataset.map(row, remove_columns=["task", "row", "seed"])
    return SFTTrainer(
        trainer.model, arguments, train_dataset=rows, processing_class=mixture.encoding.processor
    )


def seconds_a_step(spec, folders, stock):
    os.environ["FIGSMITH_CACHE"] = str(folders.checkpoints / "cache")
    trainer, mixture = build_trainer(spec, folders)
    trainer, clock = as_stock(trainer, mixture) if stock else trainer, Clock()
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(clock)
    trainer.train()
    return (clock.ticks[-1] - clock.ticks[0]) / (
        len(clock.ticks) - 1
    ), clock.losses  # The first step warms up.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--only", default="", help="SFT or GDPO")
    given = parser.parse_args()
    tuned, shared = describe_model(str(given.model)), {"steps": given.steps, "tasks": {"image_to_code": 1}}
    base = describe_model(tuned.base).model_copy(update={"resolution": tuned.resolution})
    stages = {
        "SFT, 4 samples": (base, None, {"sft": Sft(**shared, batch_size=2, accumulation=2)}),
        "GDPO, 8 rollouts": (tuned, given.model, {"gdpo": Gdpo(**shared, max_tokens=192)}),
    }
    for name, (start, parent, stage) in stages.items():
        if not name.startswith(given.only):
            continue
        times = {}
        for side in ("stock", "ours", "ours with skip_padding"):
            manifest = start.model_copy(update={"skip_padding": "skip" in side})
            spec = JobSpec(parent=manifest, data="", code="", hardware=Hardware(), **stage)
            with tempfile.TemporaryDirectory() as scratch:
                folders = Folders(given.corpus, parent, Path(scratch), Path(scratch) / "model")
                times[side], losses = seconds_a_step(spec, folders, side == "stock")
            print(
                f"{name}, {side}: {times[side]:.2f} s a step, {times['stock'] / times[side]:.2f} times stock, "
                f"mean loss {statistics.fmean(losses):.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
