"""One training job, from its spec to a saved model."""

import json
import shutil
from collections.abc import Sequence
from typing import Any

import torch
from transformers import PrinterCallback

from figsmith.files import write_file
from figsmith.hashing import digest, digest_files
from figsmith.model.manifest import is_adapter
from figsmith.versions import libraries, toolchains
from training.callbacks import Checkpoints, Progress
from training.mixture import Mixture
from training.muon import SAMPLES, whitened_muon
from training.spec import TOOLCHAINS, Folders, JobSpec, Report
from training.trainable import load_trainable


def _trainer_of(spec: JobSpec, folders: Folders) -> tuple[Any, Mixture]:
    model, encoding = load_trainable(spec, folders)
    if spec.gdpo:
        from training.gdpo import gdpo_trainer

        return gdpo_trainer(spec, spec.gdpo, folders, model, encoding)
    from training.sft import sft_trainer

    assert spec.sft is not None
    return sft_trainer(spec, spec.sft, folders, model, encoding)


def build_trainer(spec: JobSpec, folders: Folders) -> tuple[Any, Mixture]:
    trainer, mixture = _trainer_of(spec, folders)
    if mixture.settings.optimizer == "muon":
        draws = trainer.train_dataset.with_format(None)
        spread = draws.select(range(0, len(draws), max(1, len(draws) // SAMPLES)))
        batches = (mixture.lessons([draw]) for draw in spread)
        trainer.optimizer = whitened_muon(trainer.model, mixture.settings, batches, fresh=not spec.gdpo)
    return trainer, mixture


def train(spec: JobSpec, folders: Folders, report: Report, watchers: Sequence[Any] = ()) -> None:
    """Trains, from the last checkpoint of this very job if there is one. The manifest is written last."""
    # A pass uses each weight once, so autocast's cache would only hold a second copy of the model.
    torch.set_autocast_cache_enabled(False)
    trainer, mixture = build_trainer(spec, folders)
    checkpoints = Checkpoints(folders.checkpoints, spec.key, spec.hardware.checkpoint_minutes)
    trainer.remove_callback(PrinterCallback)
    for callback in (Progress(spec.stage, report), checkpoints, *watchers):
        trainer.add_callback(callback)
    if trainer.is_world_process_zero():
        report({"census": mixture.census(trainer.train_dataset.with_format(None))})
    trainer.train(resume_from_checkpoint=checkpoints.previous and str(checkpoints.previous))
    if trainer.is_world_process_zero():
        shutil.rmtree(folders.output, ignore_errors=True)
    trainer.save_model(str(folders.output))
    if trainer.is_world_process_zero():
        weights = digest_files(folders.output, folders.output.glob("*.safetensors"))
        identity = digest(
            weights, is_adapter(folders.output) and spec.parent.base_revision, spec.parent.skip_padding
        )
        write_file(folders.output / TOOLCHAINS, json.dumps(libraries() | (toolchains() if spec.gdpo else {})))
        tasks = tuple(dict.fromkeys((*spec.parent.tasks, *mixture.pools)))
        longest = 2 * spec.sft.max_tokens if spec.sft else spec.parent.max_tokens
        spec.parent.model_copy(update={"identity": identity, "tasks": tasks, "max_tokens": longest}).save(
            folders.output
        )
    trainer.accelerator.end_training()
