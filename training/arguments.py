"""The trainer arguments that SFT and GDPO share."""

import os
from importlib.resources import files
from typing import Any

import torch

from figsmith.hashing import seed_of
from figsmith.model.weights import best_dtype
from figsmith.settings.training import Stage
from training.spec import Folders, JobSpec


def shared_arguments(spec: JobSpec, stage: Stage, folders: Folders) -> dict[str, Any]:
    gpu = torch.cuda.is_available()
    sharded = gpu and spec.hardware.zero2 and "RANK" in os.environ  # A lone process has no one to share with.
    return {
        "output_dir": str(folders.checkpoints),
        "per_device_train_batch_size": stage.batch_size,
        "gradient_accumulation_steps": stage.accumulation,
        "num_train_epochs": 1,  # The mixture's plan is the whole run.
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "constant_with_warmup" if stage.scheduler == "constant" else stage.scheduler,
        "warmup_steps": stage.warmup,
        "weight_decay": stage.weight_decay,
        "seed": seed_of(stage.seed) // 2,
        "use_cpu": not gpu,
        "bf16": best_dtype() == torch.bfloat16,
        "activation_checkpointing": spec.hardware.recompute,
        "deepspeed": str(files(__package__) / "zero2.json") if sharded else None,
        "dataloader_num_workers": spec.hardware.loaders,
        "dataloader_pin_memory": gpu,
        "pad_to_multiple_of": None,
        "remove_unused_columns": False,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "save_strategy": "no",  # `Checkpoints` saves by the clock.
        "disable_tqdm": True,
        "report_to": [],
    }
