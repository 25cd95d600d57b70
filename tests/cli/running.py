"""A small mixed table, and a quick way to run commands on it."""

import csv
import datetime
import io
import random

from typer.testing import CliRunner

from sslcli.cli.main import make_app
from sslcli.errors import SslError, UsageError

WORDS = {"fraud": "card lost stolen", "billing": "refund late money", "tech": "login app error"}


def ssl(*arguments, input=None, status=0):
    """Run a command in this process, which saves the start of a new one. Returns its output, or its error."""
    result = CliRunner().invoke(make_app(arguments[0]), arguments, input=input)
    if isinstance(result.exception, SslError):
        assert 1 + isinstance(result.exception, UsageError) == status, result.exception
        assert not result.stdout_bytes
        return str(result.exception)
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    assert result.exit_code == status, result.stderr
    return result.stdout_bytes


def tickets(count=60):
    rng, rows = random.Random(0), []
    for at in range(count):
        code = at % 3
        topic = list(WORDS)[code]
        rows.append(
            {
                "ticket": f"{at:04}",
                "amount": f"{rng.gauss(2000 + 900 * code, 400):.2f}",
                "opened": str(datetime.date(2024, 1, 1) + datetime.timedelta(60 * code + rng.randrange(90))),
                "region": rng.choice(["North", "South", "NA"][: code + 1]),
                "note": " ".join(rng.choices(f"{WORDS[topic]} my the please".split(), k=6)),
                "label": topic if at < 9 else "",
            }
        )
    return rows


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def rows_of(content, **dialect):
    text = content.decode("utf-8-sig") if isinstance(content, bytes) else content
    return list(csv.DictReader(io.StringIO(text, newline=""), **dialect))
