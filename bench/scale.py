#!/usr/bin/env python3
"""Show that time grows in step with the data, and that memory stays within the cache budget.

    bench/scale.py make 101_ObjectCategories sets    # once; needs Pillow and 3 GB
    bench/scale.py run sets                          # every set
    bench/scale.py run sets photos-200 photos-2000

Each set is trained on for one epoch by a network so cheap that the time goes to the data.
The photos are enlargements, which decode faster than a camera's.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from io import BytesIO
from pathlib import Path

# Each large set, and the small one that it is compared with.
BASELINES = {"caltech-x10": "caltech", "classes-1000": "caltech", "photos-2000": "photos-200"}
SETS = ["caltech", "caltech-x10", "classes-1000", "photos-200", "photos-2000"]
NETWORK = "size: 64x64\nchannels: 3\nlayers: [avgpool: 4, conv: 16, relu, globalavgpool, dense: classes]\n"
RESTART_MARKER = re.compile(rb"(?=\xff[\xd0-\xd7])")


def put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def make_from_caltech(files: list[Path], sets: Path) -> None:
    """A byte after the picture makes each copy a file of its own, which the search for look-alikes must find."""
    for number, file in enumerate(files):
        content = file.read_bytes()
        put(sets / "caltech" / file.parent.name / file.name, content)
        put(sets / "classes-1000" / str(number * 1000 // len(files)) / f"{number}.jpg", content)
        for copy in range(10):
            put(sets / "caltech-x10" / file.parent.name / f"{copy}-{file.name}", content + bytes([copy]))


def photo_in_rows(file: Path) -> list[bytes]:
    """Enlarge a picture to a JPEG of 12 megapixels, cut into rows of blocks that decode on their own."""
    from PIL import Image

    encoded = BytesIO()
    Image.open(file).convert("RGB").resize((4000, 3000)).save(encoded, "JPEG", quality=75, restart_marker_rows=1)
    return RESTART_MARKER.split(encoded.getvalue())


def make_photos(files: list[Path], sets: Path) -> None:
    """Splice bands from a few photos, which is far quicker than encoding each."""
    choose, bands = random.Random(1), 8
    sources = [photo_in_rows(file) for file in choose.sample(files, 16)]
    rows = len(sources[0])
    for number, mixture in enumerate(choose.sample(range(len(sources) ** bands), 2000)):
        picks = [sources[mixture // len(sources) ** band % len(sources)] for band in range(bands)]
        content = b"".join(picks[row * bands // rows][row] for row in range(rows))
        for name in ["photos-2000", "photos-200"] if number < 200 else ["photos-2000"]:
            put(sets / name / str(number % 10) / f"{number}.jpg", content)


def train_once(cnn: str, data: Path) -> tuple[dict, float, float]:
    """Give the result, the seconds and the peak megabytes of a whole process."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        Path(folder, "net.yaml").write_text(NETWORK)
        command = [cnn, "train", "--data", str(data), "--arch", f"{folder}/net.yaml", "--out", f"{folder}/model.zip"]
        began = time.perf_counter()
        child = subprocess.Popen([*command, "--epochs", "1", "--augment", "none", "--json"], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if status != 0:
        sys.exit(output)
    return json.loads(output.splitlines()[-1]), seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run(cnn: str, sets: Path, names: list[str]) -> None:
    print("| Set | Images | Classes | Seconds | ms an image | Against the small set | Peak MiB |\n|---|---|---|---|---|---|---|")
    each: dict[str, float] = {}
    for name in names:
        result, seconds, megabytes = train_once(cnn, sets / name)
        images = result["train_images"] + result["val_images"]
        each[name] = 1000 * seconds / images
        ratio = f"{each[name] / each[BASELINES[name]]:.2f}x" if BASELINES.get(name) in each else ""
        cells = [name, f"{images:,}", f"{len(result['classes']):,}", f"{seconds:.1f}", f"{each[name]:.2f}", ratio]
        print("|", " | ".join(cells), f"| {megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(dest="job", required=True)
    making, running = jobs.add_parser("make"), jobs.add_parser("run")
    making.add_argument("caltech", type=Path)
    making.add_argument("sets", type=Path)
    running.add_argument("sets", type=Path)
    running.add_argument("names", nargs="*", default=SETS, help=f"some of {', '.join(SETS)}")
    running.add_argument("--cnn", default="./cnn", help="the program (default: ./cnn)")
    arguments = parser.parse_args()
    if arguments.job == "run":
        run(arguments.cnn, arguments.sets, arguments.names)
    elif files := sorted(arguments.caltech.glob("*/*.jpg")):
        make_from_caltech(files, arguments.sets)
        make_photos(files, arguments.sets)
    else:
        parser.error(f"{arguments.caltech} has no class folders of JPEG files")


if __name__ == "__main__":
    main()
