"""Run and time whole processes, for the scripts beside this one."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Word = str | Path
ROOT = Path(__file__).resolve().parent.parent
# A run that is shorter than this is repeated, and the median counts.
SHORT_SECONDS, REPEATS = 0.7, 5


def output(*command: Word) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))[:500]} failed:\n{done.stderr or done.stdout}")
    return done.stdout


def timed(work: Callable[..., object], *arguments: Any) -> float:
    times: list[float] = []
    while not times or (times[-1] < SHORT_SECONDS and len(times) < REPEATS):
        began = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def seconds(*command: Word) -> float:
    return timed(output, *command)


def predict_rate(cnn: Path, model: Word, paths: list[Path]) -> float:
    """Return `cnn predict`'s images a second, less its start-up, which serving does not count either."""
    few, command = len(paths) // 10, (cnn, "predict", "--json", "--model", model)
    return (len(paths) - few) / (seconds(*command, *paths) - seconds(*command, *paths[:few]))


def exported(cnn: Path, model: Word, folder: Path) -> Path:
    """Export a model to the folder, once, and return the file with what `cnn export --json` printed."""
    onnx = folder / f"{Path(model).stem}.onnx"
    if not (about := onnx.with_suffix(".json")).exists():
        about.write_text(output(cnn, "export", "--json", "--model", model, "--out", onnx))
    return about
