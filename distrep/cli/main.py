"""The `distrep` command: finds a subcommand, runs it, prints its result and sets the exit code."""

import gc
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

import distrep
from distrep.commands.registry import COMMANDS, Subcommand
from distrep.errors import DistrepError, InputError

_EXIT_CODES = (
    "Exit codes: 0 published; 2 bad input or settings; 3 the result failed a gate or did not "
    "converge; 1 anything else."
)


class _LazyGroup(click.Group):
    """Loads a subcommand's settings only when it is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.help) for name, command in COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # No command multiplies large matrices, and idle BLAS threads would burn processor time.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from distrep.cli.flags import SettingsCommand

        subcommand = COMMANDS[cmd_name]
        return SettingsCommand(
            subcommand.settings(),
            subcommand.positional,
            name=cmd_name,
            callback=partial(_run, subcommand),
            help=subcommand.help,
            epilog=_EXIT_CODES,
        )


@click.group(
    "distrep",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(distrep.__version__)
def main() -> None:
    """Reputation-weighted rankings and fairness audits for logs of any size."""


def _run(subcommand: Subcommand, /, **arguments: Any) -> None:
    from distrep.cli.flags import with_job_file
    from distrep.cli.logs import choose_format, fail, reporting
    from distrep.runtime.settings import RunSettings

    try:
        # A mistake in the settings is logged in the format that they ask for.
        choose_format(arguments.get("log_format"))
        options = with_job_file(arguments)
        choose_format(options.get("log_format", options.get("log-format")))
        settings = subcommand.settings().parse(options)
        if isinstance(settings, RunSettings) and not settings.out and not settings.dry_run:
            raise InputError("There is nowhere to publish the run. Name a folder with --out.")
    except DistrepError as error:
        fail(error, may_quote_data=False)
    try:
        with reporting(settings):
            result = _load(subcommand)(settings)
    except DistrepError as error:
        fail(error, may_quote_data=isinstance(error, InputError))
    needed = subcommand.only_prints or getattr(settings, "dry_run", False)
    _print(subcommand, result, needed)
    gc.freeze()  # Otherwise Python would collect every library's objects on its way out.
    if code := getattr(result, "exit_code", 0):
        raise SystemExit(code)


def _load(subcommand: Subcommand) -> Callable[[Any], Any]:
    """Imports are much of a short run's time, and are faster without garbage collection."""
    gc.disable()
    try:
        return subcommand.function()
    finally:
        gc.freeze()
        gc.enable()


def _print(subcommand: Subcommand, result: Any, needed: bool) -> None:
    from rich.console import Console

    from distrep.report import terminal
    from distrep.runtime.plan import Plan
    from distrep.runtime.run import Run

    console = Console(highlight=False)
    with console.capture() as shown:
        if isinstance(result, Plan):
            terminal.show_plan(result, console)
        elif isinstance(result, Run):
            terminal.show_run(subcommand.describe(result), result, console)
        else:
            terminal.show(subcommand.describe(result), console)
    text = shown.get().encode(console.encoding, "backslashreplace").decode(console.encoding)
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        # A closed pipe, as after `| head`, is an error only if the text is the whole result.
        if needed:
            raise click.ClickException(f"Cannot print the result: {error.strerror}.") from None
