"""What a certificate promises, as flags ask for it and as a recipe records it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sslcli.errors import UsageError

USUAL_LEVEL = 0.95


@dataclass(frozen=True)
class Promise:
    """With neither a precision nor a recall, it is still to be settled."""

    precision: float | None = None
    recall: float | None = None
    per_class: bool = False
    find: str | None = None  # the one class that it is about

    def __post_init__(self) -> None:
        for flag, level in (("--precision", self.precision), ("--recall", self.recall)):
            if level is not None and not 0.5 <= level < 1:
                raise UsageError(f"{flag} must be at least 0.5 and below 1, such as 0.95; got {level:g}.")
        if self.recall and (self.precision or self.per_class):
            raise UsageError(
                "A certificate is of --recall or of --precision. Pass one, and run again for the other."
            )
        if self.find and self.per_class:
            raise UsageError("--find is about one class, and --per-class about each. Pass one of them.")

    def settled(self, recorded: "Promise", sought: str | None) -> "Promise":
        """What was not asked comes from the audit's own aim, else from the class that the table seeks."""
        if self.per_class:
            return replace(self, precision=self.precision or recorded.precision or USUAL_LEVEL)
        if recorded.per_class and not (self.find or self.recall):
            return replace(recorded, precision=self.precision or recorded.precision or USUAL_LEVEL)
        find = self.find or recorded.find or sought
        if self.recall and not find:
            raise UsageError("--recall is the share of one class that is found. Name it with --find CLASS.")
        if self.precision or self.recall:
            return replace(self, find=find)
        if find and not (recorded.find and recorded.precision):
            return Promise(recall=recorded.recall or USUAL_LEVEL, find=find)
        return Promise(recorded.precision or USUAL_LEVEL, find=find)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def recorded_in(cls, settings: Mapping[str, Any]) -> "Promise":
        """Anyone may have written them. What makes no sense counts as not said."""
        kinds = {"precision": float, "recall": float, "per_class": bool, "find": str}
        try:
            return cls(
                **{name: settings[name] for name in kinds if isinstance(settings.get(name), kinds[name])}
            )
        except UsageError:
            return cls()

    def sentence(self, of_tags: bool = False) -> str:
        """What holds with the certificate's probability."""
        if self.recall:
            return f"the rows labeled {self.find!r} hold at least {100 * self.recall:g}% of that class"
        rate = f"at least {100 * (self.precision or 0):g}% of"
        if of_tags:
            return (
                f"for every tag, {rate} the rows that keep it have it"
                if self.per_class
                else f"{rate} the tags that are kept are right"
            )
        if self.per_class:
            return f"in every class, {rate} those kept are right"
        return f"{rate} those kept{f' as {self.find!r}' * bool(self.find)} are right"
