"""The `figsmith` command. Each subcommand's module is imported only when it is called."""

import pkgutil
from typing import Any

import click

from figsmith.collector import collect_less
from figsmith.errors import FigsmithError
from orchestration.cli.options import shared_options

COMMANDS = {
    "init": ("workspace", "Make a workspace."),
    "setup": ("tools", "Fetch the web assets and the base model."),
    "doctor": ("tools", "Check every tool, and name the fix."),
    "run": ("run", "Materialise what is stale."),
    "ui": ("ui", "Serve Dagster and MLflow."),
    "status": ("workspace", "Show the corpus, the champion and the scores."),
    "render": ("render", "Draw code files as PNG."),
    "synth": ("synth", "Make a synthetic corpus."),
    "mine": ("mine", "Mine figures and edits from real sources."),
    "export": ("export", "Write a corpus as loose images and code files."),
    "score": ("score", "Compare predicted code with its reference."),
    "evaluate": ("evaluate", "Score any model on a corpus or a folder of images."),
    "review": ("review", "Exchange workbooks with people who rate or correct."),
    "convert": ("predict", "Turn images into code."),
    "edit": ("predict", "Change a figure on instruction."),
    "describe": ("predict", "Say what a figure shows."),
    "draw": ("predict", "Turn a description into code."),
    "promote": ("registry", "Make a version the champion."),
    "rollback": ("registry", "Return to the previous champion."),
    "lineage": ("registry", "Show what made a version."),
    "restore": ("registry", "Bring back a version's corpus and settings."),
    "gc": ("registry", "Free what no registered version needs."),
    "connect": ("cloud", "Write Terraform's outputs into the settings."),
    "move": ("cloud", "Copy versions and settings to S3 and PostgreSQL."),
}
FULL_DISK = ("database or disk is full", "disk I/O error")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"orchestration.cli.{COMMANDS[cmd_name][0]}:{cmd_name}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        collect_less()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FigsmithError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except Exception as error:
            # The cache, MLflow and Dagster each wrap SQLite's complaint in their own way.
            if not any(sign in str(error) for sign in FULL_DISK):
                raise
            raise click.ClickException(
                "A database could not be written, so the workspace's or the cache's disk is full or failing. "
                "Free some space, and run again."
            ) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="figsmith")
@shared_options
def main() -> None:
    """Make and use small models that read and edit Mermaid and TikZ figures."""
