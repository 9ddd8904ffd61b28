"""Baselines that ignore the image, which show what guessing earns on a set of few subjects."""

import re
from collections.abc import Sequence

import pandas as pd

from evaluation.examples import origin
from evaluation.runner import evaluate_replies
from figsmith.model.tasks import Example
from figsmith.settings.evaluation import Evaluation

BLIND = "ignores the image"
CANDIDATES = 300


def series_of(rows: pd.DataFrame) -> "pd.Series[str]":
    """A name's first part, as in `ex06_writer3` or `ex06/writer3`."""
    return rows["name"].str.split(r"[/_]").str[0]


def swapped_rows(rows: pd.DataFrame, examples: Sequence[Example]) -> pd.DataFrame:
    """Each model's rows again, with every photo given the reply to one of another series."""
    by_id, tables = {example.id: example for example in examples}, []
    for model, own in rows.groupby("model", sort=False):
        series = series_of(own)
        others = {name: own["reply"][series != name].tolist() for name in set(series)}
        if all(others.values()):
            replies = [others[name][place % len(others[name])] for place, name in enumerate(series)]
            asked = [by_id[name] for name in own["example"]]
            tables.append(evaluate_replies(f"{model}, swapped", asked, replies, Evaluation(metrics=())))
    return pd.concat(tables or [rows[:0]], ignore_index=True)


def blind_rows(examples: Sequence[Example]) -> pd.DataFrame | None:
    """Rows for answering every photo with its set's most typical reference, never one of its own group."""
    sets: dict[tuple[str, str], list[Example]] = {}
    for example in examples:
        figure = origin(example)
        if example.task == "image_to_code" and figure.style == "photo" and example.answer:
            sets.setdefault((figure.provenance.source, figure.language), []).append(example)
    answered = [pair for photos in sets.values() for pair in _answers(photos)]
    if not answered:
        return None
    asked, replies = zip(*answered, strict=True)
    return evaluate_replies(BLIND, asked, replies, Evaluation(metrics=()))


def _answers(photos: list[Example]) -> list[tuple[Example, str]]:
    words = {photo.id: set(re.findall(r"[^\W\d_]{3,}", photo.answer.casefold())) for photo in photos}

    def overlap(photo: Example) -> float:
        own = words[photo.id]
        return sum(len(own & other) / (len(own | other) or 1) for other in words.values())

    typical = sorted(sorted(photos, key=lambda photo: photo.id)[:CANDIDATES], key=overlap, reverse=True)
    guesses = (next((t for t in typical if origin(t).group != origin(photo).group), None) for photo in photos)
    return [(photo, guess.answer) for photo, guess in zip(photos, guesses, strict=True) if guess]
