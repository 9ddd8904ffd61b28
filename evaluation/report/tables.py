"""The report's figures, as plain values for the page to lay out."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from evaluation.blind import blind_rows, series_of, swapped_rows
from evaluation.intervals import Interval, bootstrap_mean, paired_difference
from evaluation.metrics import METRICS
from evaluation.runner import score_columns
from evaluation.summary import not_computed
from figsmith.model.tasks import Example

TITLES = {
    "score": "Score",
    "compiled": "Compiles",
    "kind_match": "Right kind",
    "node_f1": "Node F1",
    "edge_f1": "Edge F1",
    "label_f1": "Labelled-edge F1",
    "edits_applied": "Edits applied",
    "preserved": "Rest preserved",
    "accuracy": "Q&A accuracy",
    "ea": "Edit Application",
    "sp": "Source Preservation",
    "vq": "Visual Quality",
    "avg": "EdiTikZ Avg",
    **{name: metric.title for name, metric in METRICS.items()},
}
HEADLINE = ("score", "compiled", "node_f1", "edge_f1", "text_f1", "path_f1", "edits_applied", "preserved")
DRAWING = ("compiled", "node_f1", "edge_f1", *(f"{p}_f1_tolerant" for p in ("node", "edge", "text", "path")))
LENGTH_BINS = (0, 500, 1000, 1500, 2000, 3000, 4000, 8000, math.inf)
CHARACTERS_PER_TOKEN = 4
MOST_SERIES = 8
LEAST_SLICE = 5


@dataclass(frozen=True)
class Line:
    name: str
    n: int
    cells: list[Interval]

    @property
    def top(self) -> float:
        return max((cell.mean for cell in self.cells if cell.n), default=math.nan)


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    lines: list[Line]


@dataclass(frozen=True)
class Verdict:
    """The answer at a glance. `lead` is over the runner-up, and `weakest` the best model's worst slices."""

    best: str
    measure: str
    standing: Interval
    runner_up: str | None
    lead: Interval | None
    weakest: list[tuple[str, Interval]]


def _title(column: str) -> str:
    return TITLES.get(column) or column.replace("_", " ").capitalize().replace("f1", "F1")


def _interval(rows: pd.DataFrame, column: str) -> Interval:
    return bootstrap_mean(rows[column] if column in rows else [math.nan] * len(rows), rows["group"])


def _present(rows: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column in rows and rows[column].notna().any()]


def _by_model(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(model): own for model, own in rows.groupby("model", sort=False)}


def measure(rows: pd.DataFrame) -> str:
    """The column that models are ranked by: `score`, unless no example has one."""
    return [*_present(rows, ("score", "avg", "compiled", "rouge_l")), "score"][0]


def ranking(rows: pd.DataFrame) -> list[str]:
    """The models, best first, on the examples that all of them have."""
    scores = rows.pivot(index=["set", "example"], columns="model", values=measure(rows)).dropna().mean()
    return sorted(_by_model(rows), key=lambda model: -scores.fillna(0)[model])


def verdict(rows: pd.DataFrame, ranked: Sequence[str]) -> Verdict:
    models, column = _by_model(rows), measure(rows)
    best, runner_up = models[ranked[0]], ranked[1] if len(ranked) > 1 else None
    lead = paired_difference(best, models[runner_up], column) if runner_up else None
    slices = [(" · ".join(map(str, key)), _interval(own, column)) for key, own in _slices(best)]
    weakest = sorted(((name, i) for name, i in slices if i.n and i.mean < 1), key=lambda entry: entry[1].mean)
    sizeable = [entry for entry in weakest if entry[1].n >= LEAST_SLICE]
    return Verdict(
        ranked[0], _title(column), _interval(best, column), runner_up, lead, (sizeable or weakest)[:4]
    )


def _slices(rows: pd.DataFrame) -> Iterator[tuple[tuple[object, ...], pd.DataFrame]]:
    """A set's task by kind where each kind has enough rows to tell, and else whole."""
    for key, own in rows.groupby(["set", "task"]):
        if own["kind"].value_counts().median() < LEAST_SLICE:
            yield key, own
        else:
            yield from (((*key, kind), part) for kind, part in own.groupby("kind"))


def _models_by_metrics(title: str, models: dict[str, pd.DataFrame], columns: Sequence[str]) -> Table:
    lines = [Line(name, len(own), [_interval(own, c) for c in columns]) for name, own in models.items()]
    return Table(title, list(map(_title, columns)), lines)


def overall(rows: pd.DataFrame, ranked: Sequence[str]) -> Table:
    models = _by_model(rows)
    columns = _present(rows, (*HEADLINE, "accuracy", "avg", "score_with_retries"))
    return _models_by_metrics("Model", {name: models[name] for name in ranked}, columns)


def _line(name: str, rows: pd.DataFrame, models: Iterable[str], column: str) -> Line:
    cells = [_interval(rows[rows["model"] == model], column) for model in models]
    return Line(name, max(cell.n for cell in cells), cells)


def breakdowns(rows: pd.DataFrame) -> list[Table]:
    """The ranking's measure by each facet that has more than one value."""
    models, column, found = list(_by_model(rows)), measure(rows), []
    for facet in ("set", "task", "kind", "level", "style"):
        lines = [_line(str(value), own, models, column) for value, own in rows.groupby(facet) if value]
        if len(lines := [line for line in lines if line.n]) > 1 or facet == "set":
            found.append(Table(facet.capitalize(), models, sorted(lines, key=lambda line: line.top)))
    return found


def differences(rows: pd.DataFrame, ranked: Sequence[str]) -> Table:
    models, sets = _by_model(rows), sorted(set(rows["set"]))
    scopes = [sets, *([name] for name in sets if len(sets) > 1)]
    lines = []
    for a, b in combinations(ranked, 2):
        cells = [
            paired_difference(models[a][models[a]["set"].isin(s)], models[b], measure(rows)) for s in scopes
        ]
        lines.append(Line(f"{a} − {b}", cells[0].n, cells))
    return Table("Difference", ["All sets", *sets][: len(scopes)], lines)


def drawings(rows: pd.DataFrame, examples: Sequence[Example]) -> list[Table]:
    """Each set of photos beside its baseline, then each series in it (`ex06_...`) beside one of its own."""
    found = []
    for name, own in rows[(rows["style"] == "photo") & (rows["task"] == "image_to_code")].groupby("set"):
        parts = {str(name): own}
        if 1 < series_of(own).nunique() <= min(MOST_SERIES, own["name"].nunique() / 2):
            both = pd.concat([own, swapped_rows(own, examples)], ignore_index=True)
            parts = {str(name): both} | {
                f"{name}: {key}": part for key, part in both.groupby(series_of(both))
            }
        for title, part in parts.items():
            ids = set(part["example"])
            if (blind := blind_rows([example for example in examples if example.id in ids])) is not None:
                both = pd.concat([part, blind])
                found.append(_models_by_metrics(title, _by_model(both), _present(both, DRAWING)))
    return found


def details(rows: pd.DataFrame) -> list[Table]:
    """Every metric for each set and task, and after each F1 TechING's mean over compiled output."""
    found = []
    for (name, task), own in rows.groupby(["set", "task"]):
        models, lines = list(_by_model(own)), []
        for column in _present(own, score_columns(own)):
            lines.append(_line(_title(column), own, models, column))
            if column.endswith("_f1"):
                lines.append(
                    _line(f"{_title(column)}, compiled only", own[own["compiled"] == 1], models, column)
                )
        found.append(Table(f"{name} · {task}", models, lines))
    return found


def lengths(rows: pd.DataFrame) -> list[Table]:
    """Edits without a reference, binned by all models' mean output length, so that they share the bins."""
    free = rows[(rows["reference"] == "") & rows["task"].str.endswith("_edit")]
    if free.empty:
        return []
    counted = "tokens" in free and free["tokens"].notna().all()
    size = free["tokens"] if counted else free["prediction"].str.len()
    edges = [edge * (1 if counted else CHARACTERS_PER_TOKEN) for edge in LENGTH_BINS]
    bins = pd.cut(size.groupby(free["example"]).transform("mean"), edges, right=False)
    models, unit = list(_by_model(free)), "tokens" if counted else "characters"
    return [
        Table(
            f"{_title(column)}, by {unit}",
            models,
            [
                _line(f"from {span.left:,.0f}", own, models, column)
                for span, own in free.groupby(bins, observed=True)
            ],
        )
        for column in _present(free, ("avg", "compiled"))
    ]


def gaps(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """Each metric that has no value somewhere, and why."""
    missing = not_computed(rows)
    for name in METRICS:
        if name not in missing and not _present(rows, ["vq" if name == "judge" else name]):
            missing[name] = "It is not in evaluation.metrics, or applies to none of these examples."
    if not _present(rows, ["avg"]):
        missing["avg"] = "It needs the judge and, with a reference, TeX Edit Distance and DreamSim."
    return [(_title(name), reason) for name, reason in missing.items()]


def _error_kind(error: str) -> str:
    """An error without its line numbers and its excerpt of the code, so that like errors count together."""
    first, *_, last = [*error.strip().splitlines()[:1], *error.strip().splitlines()]
    got = re.search(r"got '\w+'", last)
    return re.sub(r"\d+", "N", re.split(r" for text:| \(line ", first)[0])[:120] + (
        f" {got[0]}" if got else ""
    )


def errors(rows: pd.DataFrame, most: int = 10) -> list[tuple[str, str, list[int]]]:
    """The commonest compile errors, each with a whole message and its count for each model."""
    failed = rows[rows["error"].str.strip() != ""]
    kinds = sorted(failed.groupby(failed["error"].map(_error_kind)), key=lambda entry: -len(entry[1]))
    return [
        (
            str(kind),
            own["error"].iloc[0][:600],
            [int((own["model"] == model).sum()) for model in _by_model(rows)],
        )
        for kind, own in kinds[:most]
    ]
