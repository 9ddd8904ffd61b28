"""Building the synthetic corpora: shards are planned, made and written one after another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from figsmith.cloud.cluster import map_shards
from figsmith.corpus.records import EditPair, Figure
from figsmith.corpus.store import Corpus
from figsmith.progress import track
from figsmith.settings.models import Endpoint
from figsmith.settings.synthesis import Synthesis
from figsmith.synthesis.plan import count_shards, edit_limits, plan
from figsmith.synthesis.shards import Batch, EditShard, Made, diagram_shard, edit_shard
from figsmith.synthesis.statistics import Sizes

Job = TypeVar("Job")
Summary = dict[str, Any]


def build_diagrams(settings: Synthesis, out: Path) -> Corpus:
    """Figures with their code and description: TechING's D1."""
    corpus = Corpus.create(out, "synthesis")
    corpus.finish(_write_diagrams(settings, corpus))
    return corpus


def build_edits(settings: Synthesis, diagrams: Corpus, out: Path, teacher: Endpoint | None) -> Corpus:
    """Edit pairs of the diagrams that `build_diagrams` made from the same settings: TechING's D2."""
    corpus = Corpus.create(out, "synthesis")
    corpus.finish(_write_edits(settings, diagrams, corpus, teacher))
    return corpus


def build_both(settings: Synthesis, out: Path) -> Corpus:
    """One corpus of figures and pairs. The summary of the pairs is under `edits`."""
    corpus = Corpus.create(out, "synthesis")
    summary = _write_diagrams(settings, corpus)
    corpus.finish(summary | {"edits": _write_edits(settings, corpus, corpus, None)})
    return corpus


def _each(
    make: Callable[[Job], Batch[Made]], jobs: Iterable[Job], what: str, total: int
) -> Iterator[Batch[Made]]:
    return track(map_shards(make, jobs), f"Shards of synthetic {what}", total)


class _Tally:
    """Counts by name under several headings."""

    def __init__(self, *headings: str) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter, {name: Counter() for name in headings})

    def add(self, **names: object) -> None:
        for heading, name in names.items():
            self._counts[heading][str(name)] += 1

    def add_figure(self, figure: Figure) -> None:
        self.add(kinds=figure.kind, levels=figure.level, splits=figure.split, styles=figure.style)

    def add_rejects(self, batch: Batch[Made]) -> None:
        self._counts["rejected"].update(reject.reason for reject in batch.rejects)

    def summary(self, total: str) -> Summary:
        counts = {heading: dict(sorted(names.items())) for heading, names in self._counts.items()}
        return {total: self._counts["kinds"].total(), **counts}


_HEADINGS = ("kinds", "levels", "splits", "styles", "rejected")


def _write_diagrams(settings: Synthesis, corpus: Corpus) -> Summary:
    tally, sizes = _Tally(*_HEADINGS), Sizes()
    for batch in _each(diagram_shard, plan(settings), "diagrams", count_shards(settings)):
        corpus.figures.write(batch.name, batch.records)
        corpus.rejects.write(batch.name, batch.rejects)
        sizes.add(batch.measures)
        tally.add_rejects(batch)
        for figure in batch.records:
            tally.add_figure(figure)
    return tally.summary("figures") | {"sizes": sizes.rows()}


def _edit_jobs(settings: Synthesis, diagrams: Corpus) -> Iterator[EditShard]:
    limits, files = edit_limits(settings), {path.stem: path for path in diagrams.figures.shards()}
    for shard in plan(settings) if settings.edits.share or limits else ():
        figures = list(diagrams.figures.read_shard(files[shard.name])) if shard.name in files else []
        yield EditShard(shard, figures, settings.edits, limits)


def _in_teachers_words(pairs: list[EditPair], share: float, teacher: Endpoint) -> list[EditPair]:
    from figsmith.synthesis.rewording import reword

    chosen = [pair for pair in pairs if int(pair.id, 16) / 16 ** len(pair.id) < share]
    reworded = {pair.id: pair for pair in reword(chosen, teacher)}
    return [reworded.get(pair.id, pair) for pair in pairs]


def _write_edits(settings: Synthesis, diagrams: Corpus, corpus: Corpus, teacher: Endpoint | None) -> Summary:
    tally = _Tally(*_HEADINGS, "atoms", "intents", "operations", "authors")
    for batch in _each(edit_shard, _edit_jobs(settings, diagrams), "edits", count_shards(settings)):
        pairs = (
            _in_teachers_words(batch.records, settings.edits.reworded, teacher) if teacher else batch.records
        )
        corpus.pairs.write(batch.name, pairs)
        corpus.rejects.write(f"{batch.name}-edits", batch.rejects)
        tally.add_rejects(batch)
        for pair in pairs:
            tally.add_figure(pair.source)
            tally.add(atoms=len(pair.edits), authors=pair.author)
            for edit in pair.edits:
                tally.add(intents=edit.intent, operations=edit.operation)
    return tally.summary("pairs")
