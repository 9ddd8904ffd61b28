"""A workspace's DVC project: running its stages, and keeping, restoring and freeing versions of their output."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML

from figsmith.errors import FigsmithError
from figsmith.files import read_text, write_file
from figsmith.hashing import object_name
from figsmith.processes import run_child
from figsmith.workspace import Workspace

_PACKAGE = Path(__file__).parent
PIPELINE = next(path for path in (_PACKAGE / "dvc.yaml", _PACKAGE.parent / "dvc.yaml") if path.exists())
"""Inside the package in a wheel, and at the top of a checkout."""
OBJECTS = "files/md5"
STORAGE_REMOTE = "storage"
CHATTER = re.compile(
    r"Running stage|> |Stage '|(Generating|Updating) lock file|Use `dvc push`|Data and pipelines are"
    r"|To track the changes|To enable auto staging|\s+(git add|dvc config)|Having any troubles"
    r"|ERROR: failed to reproduce .* failed to run"
)
LEDGER = "data/ledger.parquet"
UNVERSIONED = ("/.figsmith/", "/dagster/", "/mlflow/", "/models/", "/remote/", "/reports/")


def output_hashes(lock: str) -> dict[str, str]:
    """Each output's path and hash, from the text of a `dvc.lock`."""
    stages = (YAML(typ="safe").load(lock) or {}).get("stages", {})
    return {out["path"]: out["md5"] for stage in stages.values() for out in stage.get("outs", ())}


def _add_lines(path: Path, *wanted: str) -> None:
    present = read_text(path).splitlines() if path.exists() else []
    if missing := [line for line in wanted if line not in present]:
        write_file(path, "\n".join([*present, *missing]) + "\n")


@dataclass(frozen=True)
class Dvc:
    """Only the holder of the workspace's lock may use this."""

    workspace: Workspace
    env: Mapping[str, str] = field(default_factory=dict)
    on_line: Callable[[str], object] = lambda _: None
    _pushed: set[str] = field(default_factory=set)

    def _run(self, what: str, *words: str) -> None:
        """Stages' own lines are passed on. `--quiet` would hide DVC's errors along with its chatter."""

        def take(line: str) -> bool:
            chatter = bool(CHATTER.match(line))
            if words[0] == "repro" and not chatter:
                self.on_line(line)
            return chatter

        run_child(what, "dvc", *words, cwd=self.workspace.root, env=self.env, on_line=take)

    def _versioned_by_git(self) -> bool:
        """Inside a repository that would track `dvc.lock`. DVC refuses a lock file that git ignores."""
        question = ["git", "check-ignore", "--quiet", "dvc.lock"]
        return (
            subprocess.run(question, cwd=self.workspace.root, capture_output=True, check=False).returncode
            == 1
        )

    def prepare(self) -> None:
        """Makes or refreshes the project, and clears the lock files of a DVC that was killed."""
        root, own = self.workspace.root, self.workspace.root / ".dvc"
        if not (own / "config").exists():
            mode = (
                "--no-scm"
                if not self._versioned_by_git()
                else "--subdir"
                if not (root / ".git").exists()
                else ""
            )
            self._run("dvc init", "init", "--force", *filter(None, [mode]))
            _add_lines(root / ".gitignore", *UNVERSIONED)
        # An installed Figsmith has a copy of the pipeline, and so has each model that it registers. DVC would run them.
        _add_lines(root / ".dvcignore", "**/figsmith/dvc.yaml")
        if "[remote" not in read_text(own / "config").replace("['remote", "[remote"):
            for name in ("check_update", "analytics"):
                self._run("dvc config", "config", f"core.{name}", "false")
            self._run("dvc remote", "remote", "add", "--default", "workspace", "remote")
        self._choose_remote(read_text(own / "config"))
        write_file(root / "dvc.yaml", PIPELINE.read_bytes())
        launcher = self.workspace.state / "stage"  # Keeps this environment's path out of dvc.lock.
        write_file(
            launcher,
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m figsmith.processes figsmith.stages "$@"\n',
        )
        launcher.chmod(0o755)
        for name in ("rwlock", "rwlock.lock", "lock"):
            (own / "tmp" / name).unlink(missing_ok=True)

    def _choose_remote(self, config: str) -> None:
        storage, chosen = self.workspace.storage, f"remote = {STORAGE_REMOTE}\n" in config
        if storage.url and not (chosen and f"url = {storage.url}/dvc\n" in config):
            self._run(
                "dvc remote", "remote", "add", "--force", "--default", STORAGE_REMOTE, f"{storage.url}/dvc"
            )
        elif chosen and not storage.url and self.workspace.moved.exists():
            self._run("dvc remote", "remote", "default", "workspace")

    @property
    def stores(self) -> list[Path]:
        """The folders of objects in the workspace's own cache and remote."""
        return [self.workspace.root / name / OBJECTS for name in (".dvc/cache", "remote")]

    @property
    def lock_text(self) -> str:
        path = self.workspace.root / "dvc.lock"
        return read_text(path) if path.exists() else ""

    def hash_of(self, stage: str) -> str | None:
        return output_hashes(self.lock_text).get(f"data/{stage}")

    def stale_stages(self, inputs: Mapping[str, bytes]) -> dict[str, bool | None]:
        """Whether each stage would run with these files of inputs. None means that an earlier stage decides."""
        locked, hashes = (
            (YAML(typ="safe").load(self.lock_text) or {}).get("stages", {}),
            output_hashes(self.lock_text),
        )
        pipeline, stale = YAML(typ="safe").load(PIPELINE)["stages"], dict[str, bool | None]()
        for name, content in inputs.items():
            used = {dep["path"]: dep["md5"] for dep in locked.get(name, {}).get("deps", ())}
            own, *others = pipeline[name]["deps"]
            earlier = ["corpus" if path == LEDGER else Path(path).name for path in others]
            if used.get(own) != hashlib.md5(content).hexdigest() or not (self.workspace.data / name).exists():
                stale[name] = True
            elif any(stale[stage] is not False for stage in earlier):
                stale[name] = None
            else:
                stale[name] = any(used.get(path) != hashes.get(path) for path in others)
        return stale

    def reproduce(self, stage: str) -> str:
        """Runs one stage if it is stale, and returns its output's hash."""
        if not self.workspace.ledger.exists() and LEDGER in output_hashes(self.lock_text):
            # A new ledger could put what a model has been trained on into the test split.
            self._run("Bringing back the split ledger", "pull", LEDGER)
        self._run(f"The stage {stage}", "repro", "--single-item", stage)
        return output_hashes(self.lock_text)[f"data/{stage}"]

    def push(self) -> None:
        """Copies the data to the remote, once for each state of the lock file."""
        if self.lock_text not in self._pushed:
            self._run("dvc push", "push")
            self._pushed.add(self.lock_text)
            write_file(self.workspace.pushed_lock, self.lock_text)

    def restore(self, lock: str) -> None:
        """Brings back the data that a lock file names. The ledger stays as it is, since it only ever grows."""
        root, current = self.workspace.root, self.lock_text
        ledger = self.workspace.ledger.read_bytes() if self.workspace.ledger.exists() else None
        write_file(root / "dvc.lock", lock)
        wanted = [path for path in output_hashes(lock) if path != LEDGER or ledger is None]
        try:
            self._run("dvc pull", "pull", "--force", *wanted)
        except BaseException:
            write_file(root / "dvc.lock", current)
            raise
        self.workspace.behind.unlink(missing_ok=True)

    def free(self, needed: Iterable[str]) -> int:
        """Deletes other versions from the workspace's own cache and remote, and returns the bytes freed."""
        stores = self.stores
        keep = {*needed, *output_hashes(self.lock_text).values()}
        for name in [name for name in keep if name.endswith(".dir")]:
            listing = next((path for store in stores if (path := store / object_name(name)).exists()), None)
            if listing is None and self.workspace.storage.url:
                continue  # It is on S3, where nothing is freed.
            if listing is None:
                raise FigsmithError(
                    f"The data version {name} is needed but not here. Nothing was freed: run `dvc pull`."
                )
            keep |= {entry["md5"] for entry in json.loads(read_text(listing))}
        shutil.rmtree(self.workspace.root / ".dvc/cache/runs", ignore_errors=True)
        shutil.rmtree(self.workspace.root / "remote/runs", ignore_errors=True)
        unneeded = [
            path for store in stores for path in store.glob("*/*") if path.parent.name + path.name not in keep
        ]
        freed = sum(path.stat().st_size for path in unneeded)
        for path in sorted(
            unneeded, key=lambda path: path.suffix != ".dir"
        ):  # A listing must not outlast its files.
            path.unlink()
        return freed
