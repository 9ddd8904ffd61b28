"""A workspace's MLflow store: SQLite with artifacts beside it, or a server or PostgreSQL with artifacts on S3."""

import functools
import logging
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from figsmith.cloud.postgres import connect
from figsmith.errors import FigsmithError, Outage
from figsmith.lineage import Lineage
from figsmith.settings.cloud import Storage
from figsmith.workspace import Workspace

EXPERIMENT = "figsmith"
OWN_RUN = "figsmith.stage"
MOVED_FROM = "figsmith.moved_from"
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}
_LOCATIONS |= {"model_versions": "storage_location"}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under dotted keys, as MLflow wants them."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def _require_moved(workspace: Workspace) -> None:
    """Or the champion would seem to be gone, and the next model would take its place unopposed."""
    storage = workspace.storage
    has_history = any((workspace.root / "remote").glob("*")) or (
        storage.mlflow and any((workspace.root / "mlflow" / "artifacts").glob("*"))
    )
    if storage.url and has_history and not workspace.has_moved:
        raise FigsmithError(
            f"This workspace's versions are not at {storage.url} yet. Run `figsmith move` first."
        )


def _require_reachable(uri: str) -> None:
    """MLflow's client would try for minutes."""
    import httpx

    if uri.startswith("postgresql"):
        connect(uri).close()
        return
    try:
        httpx.get(f"{uri}/health", timeout=15)
    except httpx.TransportError as error:
        raise Outage(
            f"The MLflow server at {uri} does not answer ({error}). Check storage.mlflow."
        ) from error


class Tracking:
    def __init__(self, workspace: Workspace, storage: Storage | None = None) -> None:
        if storage is None:
            _require_moved(workspace)
        self.workspace, self.storage = workspace, storage or workspace.storage
        self._database = workspace.root / "mlflow" / "mlflow.db"
        self.uri = self.storage.mlflow or f"sqlite:///{self._database}"

    @functools.cached_property
    def client(self) -> Any:
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        if self.storage.mlflow:
            _require_reachable(self.uri)
            artifacts = f"{self.storage.url}/mlflow"
        else:
            self._create_database()
            artifacts = (self.workspace.root / "mlflow" / "artifacts").as_uri()
        client = mlflow.MlflowClient(self.uri, self.uri)
        experiment = client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            client.create_experiment(
                EXPERIMENT, artifacts, {"mlflow.experimentKind": "custom_model_development"}
            )
        elif experiment.lifecycle_stage != "active":
            raise FigsmithError(
                f"The MLflow experiment {EXPERIMENT!r} is deleted. Use `mlflow experiments restore`."
            )
        elif experiment.artifact_location != artifacts:
            if self.storage.mlflow:
                raise FigsmithError(
                    f"{self.uri} belongs to the workspace at {experiment.artifact_location}. "
                    "Each storage.url needs an MLflow of its own."
                )
            self._relocate(experiment.artifact_location, artifacts)
        return client

    def _create_database(self) -> None:
        """Made aside and then moved in, since MLflow cannot finish a schema that a kill or a full disk cut short."""
        import mlflow

        if self._database.exists():
            return
        with self.workspace.holding("mlflow", wait=True):
            if not self._database.exists():
                self._database.parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self._database.parent) as aside:
                    mlflow.MlflowClient(f"sqlite:///{aside}/new.db").search_experiments()
                    Path(aside, "new.db").rename(self._database)

    def _relocate(self, old: str, new: str) -> None:
        """MLflow stores absolute paths, which a moved or copied workspace would leave behind."""
        with closing(sqlite3.connect(self._database)) as database, database:
            for table, column in _LOCATIONS.items():
                database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))

    @functools.cached_property
    def experiment(self) -> str:
        return str(self.client.get_experiment_by_name(EXPERIMENT).experiment_id)

    def all_runs(self) -> list[Any]:
        """Oldest first."""
        pages = [self.client.search_runs([self.experiment], order_by=["start_time"])]
        while token := pages[-1].token:
            pages.append(
                self.client.search_runs([self.experiment], order_by=["start_time"], page_token=token)
            )
        return [run for page in pages for run in page]

    def copy_of(self, run_id: str) -> str | None:
        """The id that a run got here when it was moved."""
        copies = self.client.search_runs([self.experiment], f"tags.`{MOVED_FROM}` = '{run_id}'")
        return str(copies[0].info.run_id) if copies else None

    def run_of(self, lineage: Lineage) -> str:
        """The id of the run that trained a model. A workspace rebuilt without its MLflow store gets an empty one."""
        own = self.client.search_runs([self.experiment], f"attributes.run_id = '{lineage.mlflow_run}'")
        if found := lineage.mlflow_run if own else self.copy_of(lineage.mlflow_run):
            return found
        with self.run(lineage.stage, lineage.key, {MOVED_FROM: lineage.mlflow_run}) as run_id:
            return run_id

    def url(self, run_id: str) -> str:
        """The run's page under `figsmith ui`."""
        return f"{self.workspace.address('mlflow')}/#/experiments/{self.experiment}/runs/{run_id}"

    @contextmanager
    def run(self, stage: str, key: str, tags: Mapping[str, str]) -> Iterator[str]:
        """An open run's id. A job that is resumed gets its old run back."""
        older = self.client.search_runs(
            [self.experiment], f"tags.`figsmith.key` = '{key}' and status != 'FINISHED'"
        )
        if older:
            run_id = older[0].info.run_id
            self.client.update_run(run_id, status="RUNNING")
        else:
            own = {OWN_RUN: stage, "figsmith.key": key}
            run_id = self.client.create_run(
                self.experiment, tags=own, run_name=f"{stage}-{key[:8]}"
            ).info.run_id
        try:
            for name, value in tags.items():
                self.client.set_tag(run_id, name, value)
            yield run_id
        except BaseException as error:
            self.client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.client.set_terminated(run_id)

    def close_dead_runs(self) -> None:
        """For the holder of the workspace's lock: none of Figsmith's own runs can still be at work."""
        for run in self.client.search_runs([self.experiment], "status = 'RUNNING'"):
            if OWN_RUN in run.data.tags:
                self.client.set_terminated(run.info.run_id, "KILLED")

    def log_metrics(self, run_id: str, metrics: Mapping[str, Any], step: int = 0) -> None:
        """Logs the numbers among the values."""
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        numbers = [
            Metric(name, value, now, step)
            for name, value in flatten(metrics).items()
            if isinstance(value, int | float)
        ]
        self.client.log_batch(run_id, metrics=numbers)

    def log_params(self, run_id: str, params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        self.client.log_batch(
            run_id, params=[Param(name, str(value)) for name, value in flatten(params).items()]
        )

    def log_corpus(self, run_id: str, name: str, dvc_hash: str, use: str, profile: str) -> None:
        """Records data as an input of the run, under its DVC hash."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        dataset = Dataset(name, dvc_hash, "local", f'{{"uri": "data/{name}"}}', profile=profile)
        self.client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", use)])])
