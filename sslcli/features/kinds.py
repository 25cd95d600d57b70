"""Which columns are features, and of what kind."""

from collections.abc import Collection, Sequence

from sslcli.arrays import Ints
from sslcli.dataset.columns import match_columns, typed_names
from sslcli.dataset.guess_columns import guess_columns
from sslcli.dataset.table import Table
from sslcli.errors import SslError, UsageError
from sslcli.features.conventions import Conventions
from sslcli.features.examination import Examination, Finding
from sslcli.features.identifiers import COUNTER
from sslcli.features.leaks import ORDER, LeakTests
from sslcli.features.spellings import plain
from sslcli.features.use import ColumnUse, Kind, folded
from sslcli.features.values import remember
from sslcli.options import ColumnOptions
from sslcli.progress import step
from sslcli.resources import parallel_map
from sslcli.wording import first_few


def infer_columns(
    table: Table, options: ColumnOptions, reserved: Collection[str], codes: Sequence[Ints] = ()
) -> tuple[ColumnUse, ...]:
    """One use for each column outside `reserved`. `codes` holds each label column's classes."""
    names = [name for name in table.data.column_names if name not in reserved]
    forced = _forced_kinds(table, options)
    excluded = _excluded(table, options, names)
    examined = [name for name in names if name not in excluded]
    columns = {name: plain(table.data.column(name)) for name in examined}
    conventions = Conventions(table, list(columns.values()))
    with step("Reading the columns", len(examined)) as advance:

        def examine(name: str) -> Finding:
            finding = Examination(name, columns[name], conventions).find(forced.get(name))
            advance(1)
            return finding

        # On short columns, threads would only wait for each other.
        found = parallel_map(examine, examined) if table.data.num_rows > 10_000 else map(examine, examined)
        findings = dict(zip(examined, found, strict=True))

    insisted = set(map(folded, typed_names(options.features)))
    typed = set(map(folded, typed_names(options.text + options.categorical + options.numeric)))
    leak_tests = list(map(LeakTests, codes))
    for name, finding in findings.items():
        if finding.use.kind == "unused":
            excluded[name] = finding.use.reason
        elif folded(name) in insisted:
            continue
        elif finding.objection and (folded(name) not in typed or finding.objection in ("empty", "constant")):
            excluded[name] = finding.objection
        elif leak := next(filter(None, (tests.objection(finding) for tests in leak_tests)), None):
            excluded[name] = leak
    # Guesses are enough to go by.
    if len(excluded) == len(names) and not guess_columns(table, options):
        del excluded[_last_resort(table, excluded)]
    remember(table, {each.use: each.values for name, each in findings.items() if name not in excluded})
    return tuple(
        ColumnUse(name, "unused", excluded[name]) if name in excluded else findings[name].use
        for name in names
    )


def _forced_kinds(table: Table, options: ColumnOptions) -> dict[str, Kind]:
    flags: dict[Kind, str] = {
        "text": "--text",
        "category": "--categorical",
        "number": "--numeric",
        "picture": "--pictures",
    }
    forced: dict[str, Kind] = {}
    typed = (options.text, options.categorical, options.numeric, options.pictures)
    for kind, patterns in zip(flags, typed, strict=True):
        for name in match_columns(table, patterns, flags[kind]):
            if forced.setdefault(name, kind) != kind:
                raise UsageError(
                    f"Column {name!r} is in both {flags[forced[name]]} and {flags[kind]}. Choose one."
                )
    return forced


def _excluded(table: Table, options: ColumnOptions, names: list[str]) -> dict[str, str]:
    wanted = set(match_columns(table, options.features, "--features") if options.features else names)
    ignored = set(match_columns(table, options.ignore, "--ignore"))
    return {
        name: "named in --ignore" if name in ignored else "not in --features"
        for name in names
        if name in ignored or name not in wanted
    } | dict.fromkeys(set(names).intersection(guess_columns(table, options)), "named in --guess")


def _last_resort(table: Table, excluded: dict[str, str]) -> str:
    """With nothing else to go by, an evenly spaced x is a measurement, and distinct words are text."""
    for suspicion in ("a different value", COUNTER, ORDER):
        candidates = [name for name, reason in excluded.items() if reason.startswith(suspicion)]
        if len(candidates) == 1:
            return candidates[0]
    if not excluded:
        raise SslError(f"{table.name} has no feature columns. Add columns that describe each row.")
    listed = first_few((f"{name!r} ({reason})" for name, reason in excluded.items()), 4)
    raise SslError(
        f"{table.name} has no usable feature: left out {listed}.\n"
        "Add columns that describe each row, or name one in --features to use it anyway."
    )
