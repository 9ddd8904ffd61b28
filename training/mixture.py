"""A weighted mixture of tasks over one split of a memory-mapped corpus."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from PIL import Image

from figsmith.corpus.records import EditPair, Record, Split
from figsmith.corpus.store import Corpus
from figsmith.errors import FigsmithError
from figsmith.hashing import seed_of
from figsmith.model.encoding import Encoding
from figsmith.model.tasks import TASKS, Example
from figsmith.progress import track
from figsmith.settings.training import Stage
from training.augmentation import augment

Draw = dict[str, Any]
"""One sample to train on: its `task`, the `row` of its record, and a `seed` for all that is random about it."""


@dataclass
class Pool:
    """The rows that can pose one task, with each one's weight and length in tokens."""

    rows: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)

    def deal(self, rng: np.random.Generator) -> Iterator[int]:
        """Places in the pool, for ever. Each round holds every row as often as its weight asks, shuffled."""
        shares = np.array(self.weights) / np.median(self.weights)
        while True:
            copies = np.floor(shares + rng.random(len(shares))).astype(int)
            yield from rng.permutation(np.repeat(np.arange(len(shares)), copies)).tolist()


def _traits(record: Record) -> set[str]:
    figure = record.source if isinstance(record, EditPair) else record
    return {
        figure.language,
        figure.kind,
        figure.level,
        figure.style,
        figure.provenance.origin,
        figure.provenance.source,
    }


class Mixture:
    def __init__(
        self, corpus: Corpus, split: Split, settings: Stage, encoding: Encoding, scratch: Path
    ) -> None:
        self.settings, self.encoding = settings, encoding
        self.overlong: Counter[str] = Counter()
        self.pools: dict[str, Pool] = {}
        self._corpus = corpus
        self._rows: dict[str, Any] = {}
        self._sources: dict[tuple[str, int], str] = {}
        datasets.disable_progress_bars()
        for table in dict.fromkeys(TASKS[name].reads for name in settings.tasks):
            if shards := [str(shard) for shard in getattr(corpus, table).shards(split)]:
                rows = datasets.Dataset.from_parquet(shards, cache_dir=str(scratch))
                self._rows[table] = rows.data.table  # Arrow, mapped from disk.
                self._index(table)
        if not self.pools:
            raise FigsmithError(
                f"The {split} split has nothing for {', '.join(settings.tasks)} ({self.overlong.total()} samples were "
                "too long). Add data, choose other tasks or raise max_tokens."
            )

    def _record(self, table: str, row: int) -> Record:
        record: Record = getattr(self._corpus, table).decode(self._rows[table].slice(row, 1).to_pylist()[0])
        return record

    def _index(self, table: str) -> None:
        tasks = [TASKS[name] for name in self.settings.tasks if TASKS[name].reads == table]
        for row in track(range(len(self._rows[table])), f"Indexing {table}"):
            record = self._record(table, row)
            weight = math.prod(self.settings.emphasis.get(trait, 1) for trait in sorted(_traits(record)))
            for task in tasks:
                if not weight or not task.accepts(record) or not (example := task.example(record)).answer:
                    continue
                lengths = self.encoding.count(example.prompt), self.encoding.count(example.answer)
                if max(lengths) >= self.settings.max_tokens:
                    self.overlong[task.name] += 1
                    continue
                pool = self.pools.setdefault(task.name, Pool())
                pool.rows.append(row)
                pool.weights.append(weight)
                pool.lengths.append(sum(lengths) + task.sees_image * self.encoding.image_tokens)
                self._sources[table, row] = example.reference.provenance.source

    def plan(self, step_size: int, phases: Sequence[Sequence[str]] = ()) -> datasets.Dataset:
        """Every draw of the run, in order. A step's draws go by length, so that its batches need little padding."""
        rng = np.random.default_rng(seed_of(self.settings.seed))
        weights = {name: weight for name, weight in self.settings.tasks.items() if name in self.pools}
        dealers = {name: self.pools[name].deal(rng) for name in weights}
        steps = self.settings.steps or math.ceil(self.settings.epochs * len(self._sources) / step_size)
        columns: dict[str, list[Any]] = {"task": [], "row": [], "seed": []}
        share, done = 0.0, 0
        for phase in phases or [list(weights)]:
            names = [name for name in phase if name in weights]
            odds = np.array([weights[name] for name in names], dtype=float)
            share += odds.sum() / sum(weights.values())
            for _ in range(done, round(share * steps)):
                drawn = [
                    (name, next(dealers[name]))
                    for name in rng.choice(names, step_size, p=odds / odds.sum()).tolist()
                ]
                for name, place in sorted(drawn, key=lambda draw: self.pools[draw[0]].lengths[draw[1]]):
                    columns["task"].append(name)
                    columns["row"].append(self.pools[name].rows[place])
                    columns["seed"].append(int(rng.integers(2**31)))
            done = round(share * steps)
        return datasets.Dataset.from_dict(columns)

    def example(self, draw: Draw) -> Example:
        task, rows = TASKS[draw["task"]], self.pools[draw["task"]].rows
        other = self._record(task.reads, rows[draw["seed"] % len(rows)]) if task.output == "choice" else None
        return task.example(self._record(task.reads, draw["row"]), other, draw["seed"])

    def picture(self, example: Example, seed: int) -> Image.Image | None:
        """What the model sees. It follows from the seed, so all rollouts of one draw see the same."""
        if example.image is None:
            return None
        return self.encoding.pad(augment(self.encoding.crop(example.image), self.settings.augmentation, seed))

    def lessons(self, draws: Sequence[Draw]) -> dict[str, Any]:
        """The draws with their answers, as tensors."""
        examples = [self.example(draw) for draw in draws]
        pictures = [self.picture(e, draw["seed"]) for e, draw in zip(examples, draws, strict=True)]
        return dict(
            self.encoding.lessons([e.prompt for e in examples], pictures, [e.answer for e in examples])
        )

    def census(self, plan: datasets.Dataset) -> dict[str, dict[str, int]]:
        """What the run trains on, and what it could not use."""
        draws = plan.to_dict()
        sources = (
            self._sources[TASKS[task].reads, row]
            for task, row in zip(draws["task"], draws["row"], strict=True)
        )
        return {
            "available": {name: len(self.pools.get(name, Pool()).rows) for name in self.settings.tasks},
            "overlong": {name: self.overlong[name] for name in self.settings.tasks},
            "drawn": dict(Counter(draws["task"])),
            "drawn_from": dict(Counter(sources)),
        }
