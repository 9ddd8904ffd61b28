"""Muon for LoRA adapters, with each layer's input whitened.

Most of an image token is a mean that all of them share. Steps on the raw input go mostly into that one direction, and
what tells two pictures apart is learned last.
"""

import functools
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import torch
from accelerate.utils import broadcast
from peft.tuners.lora import LoraLayer

from figsmith.settings.training import Stage

SAMPLES = 16
"""So many are read to measure the inputs."""
WIDEST = 4096
"""A wider input is left as it is, since its matrix would cost more than the step."""
MOMENTUM = 0.8


def whitener(moments: Any) -> Any:
    """The inverse square root of the inputs' second moments, damped, and scaled to keep their energy."""
    variances, axes = torch.linalg.eigh(moments / moments.diag().mean())
    variances = variances.clamp(min=0)
    scales = (variances + variances.median().clamp(min=1e-3)).rsqrt()
    return (axes * scales / (scales**2 * variances).mean().sqrt()) @ axes.T


def _whiteners(model: Any, batches: Iterable[dict[str, Any]]) -> dict[Any, Any]:
    """For the first matrix of each adapter that learns."""
    moments: dict[Any, Any] = {}

    def measure(weight: Any, _layer: Any, inputs: tuple[Any, ...]) -> None:
        rows = inputs[0].flatten(0, -2)
        moments[weight] = moments.get(weight, 0) + (rows.T @ rows).float()

    with torch.no_grad(), ExitStack() as hooks:
        for layer in model.modules():
            if isinstance(layer, LoraLayer) and layer.in_features <= WIDEST:
                weight = layer.lora_A["default"].weight
                if weight.requires_grad:
                    hooks.enter_context(layer.register_forward_pre_hook(functools.partial(measure, weight)))
        for batch in batches:
            inputs = {name: value.to(model.device) for name, value in batch.items() if name != "labels"}
            model(**inputs, logits_to_keep=1, use_cache=False)
    return {weight: broadcast(whitener(sums)) for weight, sums in moments.items()}


class WhitenedMuon(torch.optim.Muon):
    """Takes the step that Muon would take if the inputs were white."""

    def __init__(self, weights: list[Any], whiteners: dict[Any, Any], rate: float, decay: float) -> None:
        super().__init__(weights, rate, decay, MOMENTUM, adjust_lr_fn="match_rms_adamw")
        self.whiteners = whiteners

    def step(self, closure: None = None) -> None:
        [group] = self.param_groups
        kept = 1 - group["lr"] * group["weight_decay"]
        starts = {weight: weight.data * kept for weight in self.whiteners if weight.grad is not None}
        for weight in starts:
            weight.grad = weight.grad @ self.whiteners[weight]
        super().step()
        for weight, start in starts.items():
            weight.data.copy_(start + (weight.data - start) @ self.whiteners[weight])


def whitened_muon(
    model: Any, stage: Stage, batches: Iterable[dict[str, Any]], *, fresh: bool
) -> WhitenedMuon:
    """A fresh adapter also gets its random start in the whitened space. That changes no output yet."""
    whiteners = _whiteners(model, batches)
    for weight, matrix in whiteners.items() if fresh else ():
        weight.data = weight.data @ matrix
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    return WhitenedMuon(weights, whiteners, stage.learning_rate, stage.weight_decay)
