"""The `distrep` command. Each subcommand loads what it needs only when it is called."""

import gc
import os
import sys
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import click

import distrep
from distrep.errors import DistrepError, InputError


class _Command(NamedTuple):
    positional: str | None
    help: str


_COMMANDS = {
    "demo": _Command(None, "Rank, harmonize and report a generated log."),
    "rank": _Command("ratings", "Rank items by reputation-weighted ratings."),
    "audit": _Command("table", "Audit a classifier's predictions, class by class."),
    "complete": _Command("table", "Fill a table until its combinations are even."),
    "attack": _Command("ratings", "Try each method under each attack, on your own log."),
    "explain": _Command("out", "Say why an item stands where it does, and why it moved."),
}
_PACKAGES = {
    "demo": "ranking",
    "rank": "ranking",
    "audit": "auditing",
    "complete": "completion",
    "attack": "attacks",
    "explain": "explanation",
}
_EXIT_CODES = (
    "Exit codes: 0 published; 2 bad input or settings; 3 the result failed a gate or did not "
    "converge; 1 anything else."
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.help) for name, command in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        from distrep.cli.options import Command

        positional, text = _COMMANDS[cmd_name]
        settings, run = _settings_of(cmd_name), partial(_run, cmd_name)
        return Command(
            settings, positional, name=cmd_name, callback=run, help=text, epilog=_EXIT_CODES
        )


@click.group(
    "distrep",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(distrep.__version__)
def main() -> None:
    """Reputation-weighted rankings and fairness audits for logs of any size."""


def _settings_of(command: str) -> Any:
    return getattr(
        import_module(f"distrep.{_PACKAGES[command]}.settings"), f"{command.title()}Settings"
    )


def _run(command: str, /, **arguments: Any) -> None:
    from distrep.cli.logs import choose_format, report_failure, reporting
    from distrep.cli.options import gather

    try:
        # A mistake in the settings is logged in the format that they ask for.
        choose_format(arguments.get("log_format"))
        options = gather(arguments)
        choose_format(options.get("log_format", options.get("log-format")))
        settings = _settings_of(command).parse(options)
        with reporting(settings):
            if _COMMANDS[command].positional in ("ratings", "table"):
                _require_out(settings)
            result = _load(command)(**options)
    except DistrepError as error:
        report_failure(error)
        raise SystemExit(error.exit_code) from None
    _show(command, result)
    gc.freeze()  # Spares the exit a last collection of all that the libraries hold.


def _load(command: str) -> Any:
    """Imports are a good part of a short run, so they are made as cheap as they can be."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin, and never work.
    gc.disable()
    try:
        import_module(f"distrep.{_PACKAGES[command]}.command")
        return getattr(distrep, command)
    finally:
        gc.freeze()
        gc.enable()


def _require_out(settings: Any) -> None:
    if not settings.out and not settings.dry_run:
        raise InputError("There is nowhere to publish the run. Name a folder with --out.")


def _show(command: str, result: Any) -> None:
    from rich.console import Console

    from distrep.runtime.plan import Plan

    view = "plan" if isinstance(result, Plan) else "rank" if command == "demo" else command
    console = Console(highlight=False)
    with console.capture() as shown:
        import_module(
            "distrep.cli.plan" if view == "plan" else f"distrep.{_PACKAGES[view]}.terminal"
        ).show(result, console)
    text = shown.get().encode(console.encoding, "backslashreplace").decode(console.encoding)
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        # A published run is a success even if nobody reads this, as after `| head`.
        if view in ("plan", "explain"):
            raise click.ClickException(f"Cannot print the result: {error.strerror}.") from None
