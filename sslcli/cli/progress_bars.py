"""Progress on standard error."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from sslcli.progress import Advance, Watcher

# A bar appears only once its work has taken this long, so a quick stage of a pipeline draws nothing.
PATIENCE_SECONDS = 0.5


@contextmanager
def progress_bars(timings: bool) -> Iterator[Watcher]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    bars = Progress(*columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False)

    @contextmanager
    def watch(description: str, total: int | None) -> Iterator[Advance]:
        if threading.current_thread() is not threading.main_thread():
            yield lambda amount: None
            return
        depth, start = len(bars.tasks), time.perf_counter()
        task = bars.add_task("  " * depth + description, total=total)
        reveal = threading.Timer(PATIENCE_SECONDS, bars.start)
        # While it reads, a stage may only be waiting for the one before, whose bars own the terminal.
        if console.is_terminal and depth == 0 and description != "Reading standard input":
            reveal.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            reveal.cancel()
            if reveal.is_alive():
                reveal.join()
            bars.remove_task(task)
            if depth == 0 and bars.live.is_started:
                bars.stop()
        if timings and (depth == 0 or time.perf_counter() - start > 0.1):
            console.print(f"{time.perf_counter() - start:7.2f} s  {'  ' * depth}{description}")

    yield watch
