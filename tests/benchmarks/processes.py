"""Whole processes, timed: `ssl` and the scripts of peer_scripts.py, on the same file."""

import compileall
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import sslcli

SSL = Path(sys.executable).with_name("ssl")
PEER_SCRIPTS = Path(__file__).with_name("peer_scripts.py")
# Linux reports a child's peak memory as at least its parent's, so a small process in between starts the work.
_LAUNCHER = (
    "import resource, subprocess, sys, time;"
    "start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    finished: bool = True


def run_timed(command, limit=None):
    """Run to the end, or stop after `limit` seconds."""
    launcher = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    with subprocess.Popen(launcher, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            seconds, kilobytes = process.communicate(timeout=limit)[0].splitlines()[-1].split()
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, 9)
            return Timing(limit, float("nan"), finished=False)
    return Timing(float(seconds), int(kilobytes) / 1e6)


def compile_package():
    """As pip does on install; an editable install may lack the bytecode."""
    compileall.compile_dir(Path(sslcli.__file__).parent, quiet=1)


def save_partly_labeled(table, codes, path):
    table = table.assign(label=pd.Series(codes, dtype="Int64").mask(codes < 0))
    table.to_csv(path, index=False) if path.suffix == ".csv" else table.to_parquet(path)


def accuracy_of(path, truth, codes):
    read = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path, columns=["label_pseudo"])
    return float(np.mean((read["label_pseudo"].fillna(-1).to_numpy() == truth)[codes < 0]))
