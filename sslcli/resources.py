"""The machine's cores and memory."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from sslcli.errors import SslError

Item = TypeVar("Item")
Value = TypeVar("Value")

_WORKER_PREFIX = "sslcli-worker"
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_thread_limits: list[int] = []


def _cgroup_settings(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each cgroup that sets them: this process's own, and those above it.

    joblib and Dask read only the topmost, and so miss the limits of systemd, Slurm and nested containers.
    """
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_bytes().splitlines():
            _, controllers, own = os.fsdecode(line).split(":", 2)
            # Version 1 has a tree for each controller. Version 2 has one for all, with no name.
            if not controllers or controller in controllers.split(","):
                tree, group = _CGROUPS / (controllers and controller), PurePosixPath(own.lstrip("/"))
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # no such file, or "max"
                        yield [
                            int(word)
                            for file in files
                            for word in (tree / folder / file).read_bytes().split()
                        ]


@cache
def cpu_quota() -> int | None:
    """The cores' worth of time that a container allows, as with `docker run --cpus`."""
    quotas = [
        *_cgroup_settings("cpu", "cpu.max"),
        *_cgroup_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min(
        (math.ceil(each[0] / each[1]) for each in quotas if len(each) == 2 and min(each) > 0), default=None
    )


def thread_count() -> int:
    if _thread_limits:
        return _thread_limits[-1]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    _thread_limits.append(count)
    try:
        with threadpool_limits({"openmp": count, "blas": 1}):
            yield
    finally:
        _thread_limits.pop()


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


def parallel_map(work: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Apply `work` on all cores, keeping the order. BLAS gets one thread each; nested calls run in line."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1 or _is_worker():
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(thread_count(), _WORKER_PREFIX)
    try:
        with _native_pools().limit(limits=1, user_api="blas"):
            return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def side_by_side(first: Callable[[], Item], second: Callable[[], Value]) -> tuple[Item, Value]:
    """Both results. `second` gets one thread, and `first` the cores that it leaves idle."""
    if thread_count() == 1 or _is_worker():
        return first(), second()
    pool = ThreadPoolExecutor(1, _WORKER_PREFIX)
    try:
        later = pool.submit(second)
        return first(), later.result()
    finally:
        pool.shutdown(wait=False)


def _is_worker() -> bool:
    return threading.current_thread().name.startswith(_WORKER_PREFIX)


def memory_limit() -> float:
    """Bytes this process may use: the least of the machine's, the container's and `ulimit -v`."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(address_space)
        for file in ("memory.max", "memory.limit_in_bytes"):
            limits += [limit for setting in _cgroup_settings("memory", file) for limit in setting]
    return min(limits)


def require_memory(needed_bytes: float, work: str, way_out: str) -> None:
    """Refuse work that cannot fit, before any of it is allocated."""
    if needed_bytes > (limit := memory_limit()):
        raise SslError(
            f"{work} needs about {needed_bytes / 1e9:,.1f} GB of memory, "
            f"and there are {limit / 1e9:,.1f} GB. {way_out}"
        )
