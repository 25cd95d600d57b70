"""A container's limits, read from made-up cgroup trees."""

import pytest

from sslcli import resources

V1 = "4:memory:/jobs/7\n2:cpu,cpuacct:/jobs/7\n1:name=systemd:/\n0::/\n"
QUOTA = {"cpu.cfs_quota_us": 250_000, "cpu.cfs_period_us": 100_000}
TREES = {
    "v2": ("0::/\n", {"memory.max": 10**8, "cpu.max": "250000 100000"}),
    "v2, set above": (
        "0::/a/b:c\n",
        {"a/memory.max": 10**8, "a/b:c/memory.max": "max", "memory.max": 10**9}
        | {"a/cpu.max": "250000 100000", "a/b:c/cpu.max": "max 100000"},
    ),
    "v1, mounted at its own group": (
        V1,
        {"memory/memory.limit_in_bytes": 10**8} | {f"cpu/{name}": value for name, value in QUOTA.items()},
    ),
    "v1, nested": (
        V1,
        {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory/jobs/7/memory.limit_in_bytes": 10**8}
        | {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}
        | {f"cpu/jobs/{name}": value for name, value in QUOTA.items()},
    ),
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64), raising=False)
    resources.cpu_quota.cache_clear()
    yield tmp_path
    resources.cpu_quota.cache_clear()


@pytest.mark.parametrize(("own", "files"), TREES.values(), ids=TREES)
def test_limits_are_seen(machine, own, files):
    for name, value in (files | {"own": own.strip()}).items():
        (machine / name).parent.mkdir(parents=True, exist_ok=True)
        (machine / name).write_text(f"{value}\n")
    assert (resources.memory_limit(), resources.thread_count()) == (10**8, 3)


def test_without_cgroups_the_machine_is_the_limit(machine):
    assert resources.memory_limit() > 10**8
    assert resources.thread_count() == 64


@pytest.mark.parametrize("threads", [1, 2])
def test_work_side_by_side_gives_both_results_or_the_error(threads):
    with resources.limited_threads(threads):
        assert resources.side_by_side(lambda: resources.parallel_map(abs, [-1, -2]), lambda: 3) == ([1, 2], 3)
        with pytest.raises(ZeroDivisionError):
            resources.side_by_side(lambda: 1, lambda: 1 / 0)
