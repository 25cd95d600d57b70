"""The keys of `annotate`, which are the same in the terminal and on the page."""

SEARCH, NEW, NO_FIT, SKIP, UNDO, QUIT = "/", "n", "o", "s", "u", "q"
CLASS_KEYS = "1234567890abcdefghijklmprtvwxyz"
# With more classes than keys, only the commonest get one, so that the row keeps most of the screen.
KEYS_AMONG_MANY = 10


def first_keys(names: list[str], counts: list[int]) -> dict[str, int]:
    """A key for each class, in order of name. A class named by one character has that character."""
    codes = sorted(range(len(names)), key=lambda code: -counts[code])
    codes = codes[:KEYS_AMONG_MANY] if len(names) > len(CLASS_KEYS) else codes
    keys: dict[str, int] = {}
    for code in sorted(codes, key=lambda code: (not _is_key(names[code]), names[code].casefold())):
        give_key(keys, code, names[code])
    return keys


def give_key(keys: dict[str, int], code: int, name: str) -> None:
    free = [key for key in name * _is_key(name) + CLASS_KEYS if key not in keys]
    if free and code not in keys.values():
        keys[free[0]] = code


def _is_key(name: str) -> bool:
    return len(name) == 1 and name.isascii() and name not in (SEARCH, NEW, NO_FIT, SKIP, UNDO, QUIT)
