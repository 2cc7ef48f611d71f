"""Time `cnn predict` beside the best Python script, each as a whole process, in fp32, with the files in the page cache.

The script is predict_peer.py. For each of its decoders, each way to use the cores and then each batch size
is tried on a quarter of the images. The fastest with Pillow and the fastest with OpenCV then take
turns with cnn on all of them. The ratio is the median of the turns, against the better of the two.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import image_sets
from commands import ROOT, Word, exported, output, seconds
from predict_peer import DECODERS, MANNERS

PHOTOS, DIGITS = ("zoo/resnet18", (4, 1, 16)), ("zoo/lenet5", (256, 64, 2048))  # a model, and the batches to try
SETS = {
    "photos-420": ("12 megapixels, 4:2:0", PHOTOS),
    "photos-422": ("12 megapixels, 4:2:2", PHOTOS),
    "frames": ("1080p frames", PHOTOS),
    "jpegs": ("Caltech JPEGs", PHOTOS),
    "many": ("PNGs of 28 pixels", DIGITS),
}


@dataclass(frozen=True)
class Peer:
    decoder: str
    manner: str
    batch: int

    def command(self, model: Path, images: Path) -> list[Word]:
        flags = ["--decoder", self.decoder, "--manner", self.manner, "--batch", str(self.batch)]
        return [sys.executable, ROOT / "bench/predict_peer.py", images, "--model", model, *flags]


def fastest(decoder: str, batches: tuple[int, ...], model: Path, images: Path, count: int) -> Peer:
    times: dict[Peer, float] = {}

    def best_of(peers: list[Peer]) -> Peer:
        times.update({peer: seconds(*peer.command(model, images), "--most", str(count)) for peer in peers})
        return min(times, key=lambda peer: times[peer])

    best = best_of([Peer(decoder, manner, batches[0]) for manner in MANNERS])
    return best_of([replace(best, batch=batch) for batch in batches[1:]])


def row(cnn: Path, images: Path, turns: int, scratch: Path) -> str:
    title, (name, batches) = SETS[images.name]
    sizes = [len(file.read_bytes()) for file in image_sets.files_of(images)]  # which fills the page cache
    model = exported(cnn, name, scratch)
    ours: list[Word] = [cnn, "predict", "--json", "--precision", "fp32", "--model", name, images]
    peers = [fastest(decoder, batches, model, images, max(len(sizes) // 4, 1)) for decoder in DECODERS]
    if (answered := output(*ours).count('"confidence"')) != len(sizes):
        sys.exit(f"cnn answered for {answered} of the {len(sizes)} files in {images}")
    rounds = [[seconds(*ours), *(seconds(*peer.command(model, images)) for peer in peers)] for _ in range(turns)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    best = medians.index(min(medians[1:]), 1)
    ratios, peer = [times[best] / times[0] for times in rounds], peers[best - 1]
    cells = [title, f"{len(sizes):,}", f"{statistics.mean(sizes) / 1000:,.1f}", Path(name).name, *(f"{s:.2f}" for s in medians)]
    cells += [f"{peer.manner}, batch {peer.batch}", f"**{statistics.median(ratios):.2f}**"]
    return f"| {' | '.join(cells)} | {min(ratios):.2f}-{max(ratios):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    image_sets.add_flags(parser)
    parser.add_argument("--cnn", type=Path, default="cnn", help="the program (default: ./cnn)")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    inputs = image_sets.make(args, args.sets)
    print("| Images | Files | kB each | Model | cnn, s | Pillow, s | OpenCV, s | The best script's way | Ratio | Spread |")
    print("|---|--:|--:|---|--:|--:|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            print(row(args.cnn.resolve(), inputs / name, args.turns, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
