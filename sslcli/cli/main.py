"""The `ssl` program: its commands, and the one place that turns failures into exit statuses."""

import io
import os
import shlex
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sslcli.cli.files import guarding_files
from sslcli.cli.startup import start_quickly
from sslcli.errors import SslError, UsageError
from sslcli.wording import printable

# The module of cli/commands that declares each command's flags.
MODULES = {
    "labeling": ("label", "propagate", "self-train", "cluster", "train", "predict", "transfer", "zero-shot"),
    "preparation": ("inspect", "build-graph", "embed", "similar"),
    "budget": ("select", "annotate", "merge", "check"),
    "auditing": ("audit", "certify"),
    "assessment": ("evaluate", "plan", "count", "report"),
}
# The panels of `ssl --help`.
COMMANDS = {
    "The usual path": ("select", "annotate", "merge", "label", "audit", "certify", "report"),
    "Look and measure": ("inspect", "check", "evaluate", "plan", "count", "similar"),
    "Other rows and classes": ("predict", "transfer", "zero-shot"),
    "Single methods, to chain": ("embed", "build-graph", "propagate", "self-train", "cluster", "train"),
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"ssl {version('sslcli')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Fill in a partly labeled table with pseudo-labels and confidence that can be trusted.

    \b
    Examples:
      ssl annotate data.csv --budget 50
      ssl label data.csv -o labeled.csv
      ssl build-graph data.csv | ssl propagate | ssl self-train > labeled.csv
    """


class _Command(TyperCommand):
    """Says what to do with a second table, which Typer would only call unexpected."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        extra = super().parse_args(ctx, args)
        if not extra or ctx.resilient_parsing:
            return extra
        first, second = (
            printable(shlex.quote(str(name)), 200) for name in (ctx.params.get("table"), extra[0])
        )
        if not Path(extra[0]).suffix and not os.path.exists(extra[0]):  # noqa: PTH110 (never raises)
            raise UsageError(f"Unexpected argument {second}. See `ssl {self.name} --help`.")
        if "train" in Path(extra[0]).name.lower():
            first, second = second, first
        command = f"{self.name} --budget N" if self.name in ("select", "annotate") else "label"
        raise UsageError(
            f"`ssl {self.name}` takes one table. To label {second} with the labels of {first}, run:\n"
            f"  ssl {command} {second} --with {first}\n"
            "Or, if the two hold rows of different kinds:\n"
            f"  ssl transfer {second} --source {first}\n"
            "To name an output file, put -o before it."
        )


def make_app(wanted: str | None = None) -> typer.Typer:
    """The program. If `wanted` names a command, only that one is set up, which starts sooner."""
    app = typer.Typer(
        name="ssl",
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    groups = {name: group for group, names in COMMANDS.items() for name in names}
    for name in [wanted] if wanted in groups else groups:
        stem = name.replace("-", "_")
        module = next(module for module, names in MODULES.items() if name in names)
        command = guarding_files(resolve_name(f"sslcli.cli.commands.{module}:{stem}"))
        app.command(name, cls=_Command, rich_help_panel=groups[name])(command)
    return app


def main() -> None:
    start_quickly()
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed by the caller, as with 2>&-
            setattr(sys, stream, Path(os.devnull).open("w"))  # noqa: SIM115
        # Windows would write a file or a pipe in its code page, and with CRLF.
        if isinstance(text := getattr(sys, stream), io.TextIOWrapper) and not text.isatty():
            text.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # As an exception, a kill lets a half-written output be cleaned up.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        make_app(sys.argv[1] if len(sys.argv) > 1 else None)()
    except Exception as error:
        if {"-v", "--verbose"} & set(sys.argv):
            import traceback

            traceback.print_exc()
        typer.echo(f"ssl: error: {_explain(error)}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _explain(error: Exception) -> str:
    if isinstance(error, SslError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    if isinstance(error, OSError) and error.errno:
        return f"{error.filename or 'Input or output failed'}: {os.strerror(error.errno)}."
    return f"Unexpected {type(error).__name__}: {error}. Run again with -v for the traceback."
