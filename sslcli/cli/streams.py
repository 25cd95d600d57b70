"""Where a command reads from and writes to, and how it behaves while it runs."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from sslcli.errors import UsageError
from sslcli.options import ColumnOptions, ReadOptions
from sslcli.progress import step, watching

if TYPE_CHECKING:
    from sslcli.dataset.table import Table
    from sslcli.workspace.workspace import Workspace

Summary = TypeVar("Summary")

FOLDERS = "folders"  # the --format that copies pictures into a folder for each class


@dataclass(frozen=True)
class TableArgument:
    """TABLE, with the flags that say how to read it."""

    table: str | None
    reading: ReadOptions
    columns: ColumnOptions
    seed: int

    @property
    def is_stdin(self) -> bool:
        return self.table in (None, "-")

    @property
    def _reading(self) -> ReadOptions:
        return replace(self.reading, label=self.columns.label)

    def read(self) -> "Table":
        from sslcli.formats.reading import read_table

        self._require_input()
        table = read_table(self.table, self._reading)
        if not self.is_stdin and (folder := Path(str(self.table))).is_dir():
            from sslcli.workspace.listed_folder import refuse_if_answered

            refuse_if_answered(table, folder)
        return table

    def batches(self, rows: int) -> Iterator["Table"]:
        from sslcli.formats.reading import read_batches

        self._require_input()
        return read_batches(self.table, self._reading, rows)

    def _require_input(self) -> None:
        if self.is_stdin and (sys.stdin is None or sys.stdin.isatty()):
            raise UsageError("Name a TABLE, or pipe one in. See --help for examples.")

    def read_other(self, name: str, reading: ReadOptions | None = None) -> "Table":
        from sslcli.formats.reading import read_table

        if name == "-" and self.is_stdin:
            raise UsageError("Only one input can come from standard input. Name the other as a file.")
        # --sheet is about TABLE alone.
        return read_table(name, replace(reading or ReadOptions(), sheet=None, label=self.columns.label))

    def open(self, *, needs_label: bool = True, graph: str | None = None) -> "Workspace":
        from sslcli.dataset.labels.classes import with_label_column
        from sslcli.workspace.workspace import Workspace

        graph_file = self.read_other(graph) if graph else None
        return Workspace(
            with_label_column(self.read(), self.columns),
            self.columns,
            self.seed,
            needs_label=needs_label,
            graph_file=graph_file,
        )


@dataclass(frozen=True)
class Destination:
    output: Path | None
    format: str | None

    def as_parquet(self, why: str) -> "Destination":
        from sslcli.formats.writing import named_format, redirected_output

        if self.output is not None:
            is_other = bool(self.output.suffix) and named_format(self.output) != "parquet"
        else:
            # Make may redirect to a name such as graph.tmp, which says nothing.
            is_other = named_format(redirected_output() or Path()) not in (None, "parquet")
        if is_other or self.format not in (None, "parquet"):
            raise UsageError(f"{why}, so the output must be Parquet. Name it FILE.parquet, or pipe it on.")
        return replace(self, format="parquet")

    def check(self, table: "Table") -> None:
        """Refuse now what could not be written after the work."""
        from sslcli.formats.writing import check_output

        if self.format == FOLDERS:
            from sslcli.formats.class_folders import check_folders

            check_folders(table, self.output)
        else:
            check_output(table, self.output, self.format)

    def write(self, table: "Table") -> None:
        self.write_batches([table])

    def write_batches(self, tables: Iterable["Table"]) -> None:
        """A terminal gets a preview of the first, and the others are not asked for."""
        from sslcli.formats.writing import write_batches

        if self.format == FOLDERS:
            from sslcli.formats.class_folders import write_folders

            with step("Copying pictures"):
                write_folders(tables, self.output)
        elif self.output is None and sys.stdout.isatty():
            from sslcli.cli.preview import show_preview

            show_preview(next(iter(tables)))
        else:
            with step("Writing"):
                write_batches(tables, self.output, self.format)


@dataclass(frozen=True)
class Run:
    summary: Path | None
    threads: int | None
    quiet: bool
    verbose: bool

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.threads:
                _limit_threads(self.threads, stack)
            # The library logs one thing, a download, which Python prints on standard error.
            logging.getLogger("sslcli").setLevel(logging.ERROR if self.quiet else logging.NOTSET)
            if not self.quiet and (self.verbose or sys.stderr.isatty()):
                from sslcli.cli.progress_bars import progress_bars

                stack.enter_context(watching(progress_bars(self.verbose)))
            if self.summary:
                _check_summary(self.summary)
            try:
                yield
                sys.stdout.flush()
            except BrokenPipeError:
                raise typer.Exit(141) from None  # as after SIGPIPE, which Windows lacks
            finally:
                _drop_unwritable_output()

    def conclude(self, summary: Summary, describe: Callable[[Summary], Iterable[str]]) -> None:
        """Close a command whose result is a table."""
        self._save(summary)
        if not self.quiet:
            typer.echo("\n".join(describe(summary)), err=True)

    def report(self, report: Summary, as_json: bool, describe: Callable[[Summary], Iterable[str]]) -> None:
        """Close a command whose result is a report."""
        self._save(report)
        typer.echo(_as_json(report) if as_json else "\n".join(describe(report)))

    def _save(self, summary: object) -> None:
        from sslcli.formats.atomic import write_pieces

        if self.summary:
            write_pieces([f"{_as_json(summary)}\n".encode()], self.summary)


def _check_summary(path: Path) -> None:
    from sslcli.formats.atomic import check_writable
    from sslcli.formats.writing import named_format

    # Taken for a bare flag, --summary would swallow the name of the table and overwrite it.
    if path == Path("-") or named_format(path):
        raise UsageError(f"--summary takes the name of a JSON file to write, not {path}. Try summary.json.")
    check_writable(path)


def _drop_unwritable_output() -> None:
    """Python flushes standard output once more as it exits, and would complain if that failed."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)


def _limit_threads(count: int, stack: ExitStack) -> None:
    # Libraries that load later read this.
    os.environ["OMP_NUM_THREADS"] = str(count)
    import pyarrow as pa

    from sslcli.resources import limited_threads

    pa.set_cpu_count(count)
    stack.enter_context(limited_threads(count))
