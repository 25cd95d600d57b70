"""What `annotate` shows, and what each key does."""

from collections.abc import Iterator
from textwrap import wrap

from prompt_toolkit.keys import Keys
from rich.cells import cell_len, chop_cells, set_cell_size

from sslcli.arrays import UNLABELED
from sslcli.budget.class_keys import NEW, NO_FIT, QUIT, SEARCH, SKIP, UNDO
from sslcli.budget.questions import Choice
from sslcli.budget.session import Session
from sslcli.errors import SslError
from sslcli.wording import printable

ENTER = (Keys.ControlM, Keys.ControlJ)
TAKE_SUGGESTED = "="
MOST_MATCHES = 8
MOST_CHARACTERS = 20_000
NAME_WIDTH = 24


class Annotation:
    def __init__(self, session: Session) -> None:
        self._session, self._names = session, session.vocabulary.names
        self._keys, self._takes_several = session.class_keys, session.labels.takes_several
        self._ticked: set[int] = set()  # the tags that Enter would give the row
        self._prompt: str | None = None  # SEARCH or NEW, while a name is being typed
        self._typed, self._doubted = "", ""
        self._match = self._scroll = 0
        self._message = f"Resumed with {session.resumed:,} saved." if session.resumed else ""

    def press(self, key: str) -> bool:
        """Act on a character or one of `Keys`. Returns whether to go on."""
        if key == Keys.ControlD or (key == QUIT and not self._prompt):
            return False
        self._message = ""
        if self._prompt:
            self._type(key)
        elif key in self._keys:
            self._pick(self._keys[key])
        elif self._takes_several and key in (*ENTER, NO_FIT, TAKE_SUGGESTED):
            self._press_for_tags(key)
        elif key == NO_FIT and self._session.catch_all:
            self._pick(self._session.add_class(self._session.catch_all))
        elif key == SKIP:
            self._answer(None)
        elif key in (UNDO, Keys.Backspace):
            self._undo()
        elif key in (SEARCH, NEW):
            self._prompt, self._typed, self._doubted, self._match = key, "", "", 0
        elif key in (Keys.Up, Keys.Down):
            self._scroll = max(0, self._scroll + (3 if key == Keys.Down else -3))
        return self._session.question is not None

    def insert(self, text: str) -> None:
        """Typed or pasted text. Outside a prompt it has no effect, so a paste never answers."""
        self._typed += "".join(filter(str.isprintable, text))
        self._match, self._message = 0, ""

    def _pick(self, code: int) -> None:
        """A class answers at once. A tag is ticked or unticked."""
        self._prompt = None
        if self._takes_several:
            self._ticked ^= {code}
        else:
            self._answer((code,))

    def _press_for_tags(self, key: str) -> None:
        assert self._session.question is not None
        if key == TAKE_SUGGESTED:
            self._ticked = set(self._session.question.suggested or ())
        elif key == NO_FIT:
            self._answer(())
        elif self._ticked:
            self._answer(tuple(sorted(self._ticked)))
        else:
            self._message = f"Tick a tag first, or press {NO_FIT} if none fits."

    def _answer(self, choice: Choice | None) -> None:
        self._session.answer(choice)
        self._scroll, self._ticked = 0, set()
        self._message = "Skipped." if choice is None else f"Saved: {self._spelled(choice)}"

    def _undo(self) -> None:
        last = self._session.last_action
        self._scroll, self._message = 0, "Undone." if self._session.undo() else "Nothing to undo."
        if last and self._takes_several:
            self._ticked = set(last.choice or ())

    def _spelled(self, choice: Choice) -> str:
        return ", ".join(printable(self._names[code]) for code in choice) or "no tag"

    def _type(self, key: str) -> None:
        if key == Keys.Escape:
            self._prompt = None
        elif key in ENTER and self._prompt == SEARCH and self._matches():
            self._pick(self._matches()[self._match])
        elif key in ENTER and self._typed.strip():
            self._create(self._typed.strip())
        elif key in (Keys.Up, Keys.Down):
            self._match = (self._match + (1 if key == Keys.Down else -1)) % max(len(self._matches()), 1)
        elif key == Keys.Backspace:
            self._typed, self._match = self._typed[:-1], 0
        elif len(key) == 1:
            self.insert(key)

    def _create(self, name: str) -> None:
        is_new = self._session.vocabulary.code_of(name) == UNLABELED and name != self._session.catch_all
        if is_new and self._doubted != name:
            meant = self._session.likely_meant(name)
            if meant or self._prompt == SEARCH:
                self._doubted = name
                doubt = f"Did you mean {printable(meant)!r}?" if meant else "No class matches."
                self._message = f"{doubt} Enter again makes it a new class."
                return
        try:
            code = self._session.add_class(name)
        except SslError as error:
            self._message = str(error)
            return
        self._pick(code)

    def _matches(self) -> list[int]:
        """The classes that hold every typed word: an exact one, the suggested one, those that start so."""
        question, typed = self._session.question, self._typed.casefold().strip()
        if self._prompt != SEARCH or question is None:
            return []
        names = [name.casefold() for name in self._names]
        found = [code for code, name in enumerate(names) if all(word in name for word in typed.split())]
        found.sort(
            key=lambda code: (
                self._names[code] != self._typed.strip(),
                names[code] != typed,
                not names[code].startswith(typed),
                code not in (question.suggested or ()),
                names[code],
            )
        )
        return found[:MOST_MATCHES]

    def lines(self, columns: int, height: int) -> list[str]:
        """The whole screen. All of users' text goes through `printable`."""
        session, question, width = self._session, self._session.question, columns - 1
        assert question is not None
        table, rule = session.pool.table, "─" * width
        place = f"{table.name}, {table.place(question.row)}"
        title = f"Question {session.answered + 1:,} of {session.budget:,}: {place}"
        footer = [rule, *(self._prompt_lines() if self._prompt else self._menu_lines(width))]
        body = list(_row_lines(session.cells(question.row), width))
        room = max(3, height - 2 - len(footer))
        if len(body) > room:
            self._scroll = min(self._scroll, len(body) - room + 1)
            shown = body[self._scroll :][: room - 1]
            body = [*shown, f"({self._scroll + len(shown):,} of {len(body):,} lines; the arrow keys scroll)"]
        return [printable(line, width) for line in [title, rule, *body, *footer]]

    def _menu_lines(self, width: int) -> Iterator[str]:
        question = self._session.question
        assert question is not None
        choices = [
            f"[{key}]{'*' if code in self._ticked else ' '}{printable(self._names[code], 30)}"
            for key, code in self._keys.items()
        ]
        cell = max(map(cell_len, choices), default=0) + 2
        per_line = max(1, width // cell)
        for start in range(0, len(choices), per_line):
            yield "".join(set_cell_size(each, cell) for each in choices[start : start + per_line]).rstrip()
        if not self._names:
            yield f"No classes yet: press {NEW} to name the first."
        if len(self._names) > len(choices):
            yield f"Press {SEARCH} to search all {len(self._names):,} classes."
        if question.suggested is not None:
            key, suggested = self._key_of(question.suggested), self._spelled(question.suggested)
            yield f"Suggested: [{key}] {suggested} ({question.confidence:.0%})"
        if self._takes_several:
            ticked = tuple(sorted(self._ticked))
            yield f"Enter saves: {self._spelled(ticked)}" if ticked else "Keys tick tags, and Enter saves."
        name = "no tag" if self._takes_several else self._session.catch_all
        no_fit = f"{NO_FIT} {name}   " if name else ""
        new = f"{NEW} new {'tag' if self._takes_several else 'class'}"
        yield f"{SEARCH} search   {new}   {no_fit}{SKIP} skip   {UNDO} undo   {QUIT} save and quit"
        yield self._message

    def _key_of(self, choice: Choice) -> str:
        if self._takes_several:
            return TAKE_SUGGESTED if choice else NO_FIT
        if self._names[choice[0]] == self._session.catch_all:
            return NO_FIT
        return next((key for key, code in self._keys.items() if (code,) == choice), f"{SEARCH} Enter")

    def _prompt_lines(self) -> Iterator[str]:
        for position, code in enumerate(self._matches()):
            yield f"{'>' if position == self._match else ' '} {self._names[code]}"
        yield self._message or "Enter accepts, Esc goes back."
        yield f"{'Search' if self._prompt == SEARCH else 'New class'}: {self._typed}"


def _row_lines(cells: list[tuple[str, str]], width: int) -> Iterator[str]:
    names = [printable(name, min(NAME_WIDTH, width // 3)) for name, _ in cells]
    indent = max(map(cell_len, names), default=0) + 2
    for name, (_, cell) in zip(names, cells, strict=True):
        text = cell[:MOST_CHARACTERS] + "…" * (len(cell) > MOST_CHARACTERS)
        wrapped = (line for paragraph in text.splitlines() for line in wrap(paragraph, width - indent))
        # Wide characters take two cells each.
        for position, line in enumerate(
            part for whole in wrapped for part in chop_cells(whole, width - indent)
        ):
            yield set_cell_size("" if position else name, indent) + line
