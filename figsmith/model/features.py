"""Cheaper image encoding, which is most of a small model's work."""

import functools
import hashlib
from collections.abc import Iterable
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

from figsmith.cache import FEATURES, cached
from figsmith.errors import FigsmithError
from figsmith.hashing import digest
from figsmith.model.families import ImageInputs, family_of
from figsmith.versions import code_version, libraries

WHITE = 0.99


def _fingerprint(tensors: Iterable[Any]) -> str:
    total = hashlib.sha256()
    for tensor in tensors:
        if tensor is not None:
            total.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    return total.hexdigest()


def encode_once(model: Any) -> None:
    """Makes a model remember its images' features, if nothing that computes them is being trained."""
    family = family_of(model)
    if family.split is None:
        return
    encode = model.model.get_image_features
    weights = [
        p for part in ("encoder", "connector") for p in model.get_submodule(family.parts[part]).parameters()
    ]
    if any(weight.requires_grad for weight in weights):
        return
    # Keyed by the weights and not the model, so that runs and models which share an encoder share its work.
    split = family.split
    encoder = digest(_fingerprint(weights), encode.__name__, code_version("prediction"), libraries())

    def encoded(image: ImageInputs) -> Any:
        with torch.no_grad():
            return encode(*image, return_dict=True).pooler_output[0].to("cpu", copy=True)

    @functools.wraps(encode)
    def remembered(pixel_values: Any, layout: Any = None, **named: Any) -> Any:
        images = split(pixel_values, named.get("image_grid_thw", layout))
        features = cached(
            FEATURES, images, lambda image: encoder + _fingerprint(image), lambda new: map(encoded, new)
        )
        return BaseModelOutputWithPooling(pooler_output=[one.to(pixel_values.device) for one in features])

    model.model.get_image_features = remembered


def _inked_patches(vision: Any, tile: Any, token_side: int) -> Any:
    """One tile's patch embeddings. Those right of and below the ink are zero and cost nothing."""
    inked = (tile < WHITE).any(0)
    height, width = (
        int(axis.nonzero().max()) + 1 if axis.any() else 1 for axis in (inked.any(1), inked.any(0))
    )
    crop = tile[:, : height + -height % token_side, : width + -width % token_side]
    patches = vision.embeddings.patch_embedding(crop[None]).permute(0, 2, 3, 1)
    side, (_, rows, columns, _) = vision.embeddings.num_patches_per_side, patches.shape
    placed = patches + vision.embeddings.position_embedding.weight.view(side, side, -1)[:rows, :columns]
    hidden = vision.post_layernorm(
        vision.encoder(inputs_embeds=placed.flatten(1, 2).contiguous()).last_hidden_state
    )
    return torch.nn.functional.pad(
        hidden.view(rows, columns, -1), (0, 0, 0, side - columns, 0, side - rows)
    ).flatten(0, 1)


def skip_padding(model: Any) -> None:
    """Makes SmolVLM's encoder leave out the white padding, which fills more than half of a usual tile."""
    if model.config.model_type != "idefics3":
        raise FigsmithError(
            f"model.skip_padding is for SmolVLM, not {model.config.model_type}. Set it to false."
        )
    vision, connector, split = model.model.vision_model, model.model.connector, family_of(model).split
    assert split is not None

    def inked_features(pixel_values: Any, pixel_attention_mask: Any = None, **_: Any) -> Any:
        token_side = vision.patch_size * connector.scale_factor
        patches = [
            torch.stack([_inked_patches(vision, tile, token_side) for tile in tiles[0]])
            for tiles, _ in split(pixel_values.to(vision.dtype), pixel_attention_mask)
        ]
        features = [connector(image).flatten(0, 1) for image in patches]
        return BaseModelOutputWithPooling(last_hidden_state=torch.cat(patches), pooler_output=features)

    model.model.get_image_features = inked_features
