"""Whole processes, timed: `ssl` and the scripts of peer_scripts.py, on the same file."""

import compileall
import subprocess
import sys
from dataclasses import dataclass
from math import nan
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd

import sslcli

SSL = Path(sys.executable).with_name("ssl")
PEER_SCRIPTS = Path(__file__).with_name("peer_scripts.py")
# Linux reports a child's peak memory as at least its parent's, so a small process in between starts the work.
# It ends its whole process group once its standard input closes, so no work outlives the benchmark.
_LAUNCHER = """
import os, resource, subprocess, sys, threading, time
threading.Thread(target=lambda: (os.read(0, 1), os.killpg(0, 9)), daemon=True).start()
start = time.perf_counter()
if status := subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode:
    sys.exit(status)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_maxrss / 1e6, usage.ru_utime + usage.ru_stime)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    cpu_seconds: float
    finished: bool = True


def run_timed(command, limit=None):
    """Run to the end, or stop after `limit` seconds. A failure raises CalledProcessError."""
    launcher = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    with subprocess.Popen(launcher, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True) as process:
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            return Timing(limit, nan, nan, finished=False)
        if status:
            raise subprocess.CalledProcessError(status, command)
        return Timing(*map(float, process.stdout.read().split()))


def compile_package():
    """As pip does on install; an editable install may lack the bytecode."""
    compileall.compile_dir(Path(sslcli.__file__).parent, quiet=1)


def save_partly_labeled(table, codes, path):
    table = table.assign(label=pd.Series(codes, dtype="Int64").mask(codes < 0))
    table.to_csv(path, index=False) if path.suffix == ".csv" else table.to_parquet(path)


def accuracy_of(path, truth, codes):
    read = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path, columns=["label_pseudo"])
    return float(np.mean((read["label_pseudo"].fillna(-1).to_numpy() == truth)[codes < 0]))
