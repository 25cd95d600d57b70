"""Settings for the whole process, made before any numerical library loads."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

from sslcli.resources import cpu_quota, thread_count

# SciPy imports these only to list numpy's names, which takes a tenth of a run on a small table.
LOADED_ON_USE = ("numpy.f2py", "numpy.testing")


class _LazyFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in LOADED_ON_USE and (spec := PathFinder.find_spec(name, path)) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            return spec
        return None


def start_quickly() -> None:
    sys.meta_path.insert(0, _LazyFinder())
    # Large work is spread over the cores by our own threads. Those of BLAS spin while they wait for each
    # other, which doubles a command's time under `make -j`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if cpu_quota():
        # Arrow and OpenMP read this, and would start a thread for each of the host's cores.
        os.environ.setdefault("OMP_NUM_THREADS", str(thread_count()))
    # Imports make many objects and no garbage; nor is any worth finding on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
