import stat

import numpy as np
import pytest

from sslcli.embeddings import cache


@pytest.fixture
def computed():
    return []


@pytest.fixture
def codes(computed):
    def run(numbers, model="m", **more):
        def compute(positions, advance):
            computed.extend(numbers[at] for at in positions)
            return np.array([[numbers[at]] * 500 for at in positions], np.float32)

        computed.clear()
        found = cache.cached_codes(model, (b"text %d" % each for each in numbers), compute, "Coding", **more)
        assert found.tolist() == [[each] * 500 for each in numbers]
        return sorted(computed)

    return run


def test_each_content_is_computed_once_for_each_model(codes):
    assert codes([3, 1, 3, 2], at_once=2) == [1, 2, 3]
    assert codes([4, 2, 1]) == [4]
    assert codes([1], "another") == [1]


def test_the_cache_is_private_and_holds_no_content(codes):
    codes([1])
    (file,) = cache.cache_folder().iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file.parent, file)] == [0o700, 0o600]
    assert b"text 1" not in file.read_bytes()


def test_past_its_limit_the_longest_unused_codes_go(codes, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 400_000)
    for day, numbers in enumerate([range(60), range(60, 120), range(60), range(200, 260)]):
        monkeypatch.setattr(cache, "_today", lambda day=day: day)
        codes(numbers)
    assert (cache.cache_folder() / "codes.sqlite").stat().st_size <= 400_000
    assert codes([*range(60), *range(200, 260)]) == []
    assert codes([60]) == [60]


def test_a_damaged_cache_starts_again_and_an_unusable_one_does_no_harm(codes, monkeypatch):
    codes([1])
    file = cache.cache_folder() / "codes.sqlite"
    file.write_bytes(b"rubbish" * 1000)
    assert (codes([1]), codes([1])) == ([1], [])
    monkeypatch.setenv("SSLCLI_CACHE", str(file / "below a file"))
    assert (codes([1]), codes([1])) == ([1], [1])
