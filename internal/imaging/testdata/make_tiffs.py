"""Write tiffs.zip: small TIFF files of many kinds, and the pixels that other readers find in them.

Needs tifffile, imagecodecs, Pillow, and libtiff's tiffcp and tiff2rgba. With --all it writes every
combination, which is too large to commit. A file's comment names its PNG, and the values of black and white.
"""

import io
import itertools
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

HEIGHT, WIDTH = 19, 21
y, x = np.mgrid[:HEIGHT, :WIDTH]
RGB = np.dstack([x * 12, y * 13, 255 - (x + y) * 6]).astype(np.uint8)
GREY, BAND = RGB[..., 2], ((x * 37 + y * 11) % 256).astype(np.uint8)
archive = zipfile.ZipFile(Path(__file__).with_name("tiffs.zip"), "w")
pngs: dict[bytes, str] = {}


def store(name: str, content: bytes, comment: str = "") -> None:
    entry = zipfile.ZipInfo(name)
    entry.comment = comment.encode()
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def saved(image: Image.Image, kind: str = "TIFF", **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def add(name: str, file: bytes, want: np.ndarray, black: float = 0, white: float = 0) -> None:
    png = saved(Image.fromarray(want), "PNG")
    if png not in pngs:
        pngs[png] = f"{len(pngs)}.png"
        store(pngs[png], png)
    store(f"{name}.tif", file, f"{pngs[png]} {black} {white}")


def written(samples: np.ndarray, **options: Any) -> bytes:
    file = io.BytesIO()
    if options.get("planarconfig") == "separate":
        samples = np.moveaxis(samples, -1, 0)
    tifffile.imwrite(file, samples, metadata=None, software=False, **options)
    if options.get("compression") != "jpeg":
        np.testing.assert_array_equal(tifffile.imread(io.BytesIO(file.getvalue())), samples)
    return file.getvalue()


def libtiff(command: str, file: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.tif").write_bytes(file)
        subprocess.run([*command.split(), "in.tif", "out.tif"], cwd=folder, check=True)
        return Path(folder, "out.tif").read_bytes()


def by_libtiff(file: bytes) -> np.ndarray:
    return tifffile.imread(io.BytesIO(libtiff("tiff2rgba -c none", file)))[..., :3]


def over_white(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return np.round(255 - (255 - np.atleast_3d(colours)) * (alpha[..., None] / 255)).astype(np.uint8).squeeze()


def combinations() -> None:
    """Each type holds the levels 0 to 255 in a narrow range, so that its low bits count."""
    types: dict[str, tuple[float, float]] = {"u1": (0, 1), "i1": (-128, 1), "u2": (51200, 1), "i2": (-100, 1)}
    types |= {"u4": (70000, 3), "i4": (-70000, 300), "f2": (-128, 1), "f4": (300, 2**-8), "f8": (-1, 2**-7)}
    colours: dict[str, tuple[np.ndarray, np.ndarray, dict[str, Any]]] = {
        "grey": (GREY, GREY, {"photometric": "minisblack"}),
        "rgb": (RGB, RGB, {"photometric": "rgb"}),
        "infrared": (np.dstack([RGB, BAND]), RGB, {"photometric": "rgb", "extrasamples": [0]}),
        "bands": (np.dstack([RGB, BAND, BAND]), RGB, {"photometric": "minisblack"}),
    }
    compressions = ["none", "packbits", "lzw", "lzw+", "zlib", "zlib+", "zstd", "zstd+"]  # + is with a predictor
    every = itertools.product(types, colours, compressions, ["contig", "separate"], ["strips", "tiles"], "<>", [False, True])
    for i, (kind, colour, compression, planar, blocks, order, big) in enumerate(every):
        if i % 97 and "--all" not in sys.argv:
            continue
        (black, step), (levels, want, options) = types[kind], colours[colour]
        options = options | ({"tile": (16, 16)} if blocks == "tiles" else {"rowsperstrip": 8})
        options |= {"planarconfig": planar} if levels.ndim == 3 else {}
        options |= {"compression": compression.strip("+"), "predictor": "+" in compression, "byteorder": order, "bigtiff": big}
        file = written((black + step * levels.astype(float)).astype(kind), **options)
        name = "-".join([kind, colour, compression, planar, blocks, {"<": "ii", ">": "mm"}[order] + "-big" * big])
        add(name, file, want, black, black + 255 * step)


def colour_spaces() -> None:
    for name, want in {"grey": GREY, "rgb": RGB}.items():
        kind, pixels = {"grey": "minisblack", "rgb": "rgb"}[name], np.dstack([want, BAND])
        flat, options = over_white(want, BAND), {"photometric": kind, "extrasamples": [2]}
        add(f"{name}-alpha", written(pixels, **options), flat)
        add(f"{name}-alpha-planar-16", written(pixels.astype("u2") * 257, planarconfig="separate", **options), flat)
        add(f"{name}-alpha-float", written(pixels.astype("f4") / 255, **options), flat)
        scaled = np.dstack([np.round(pixels[..., :-1] * (BAND[..., None] / 255)), BAND]).astype("u1")
        add(f"{name}-premultiplied", written(scaled, photometric=kind, extrasamples=[1]), flat)
    add("grey-and-a-band", written(np.dstack([GREY, BAND]), photometric="minisblack", extrasamples=[0]), GREY)
    five = written(np.dstack([RGB, GREY, BAND]), photometric="rgb", extrasamples=[0, 2])
    add("rgb-band-alpha", five, over_white(RGB, BAND))
    add("white-is-zero-16", written(~(GREY.astype("u2") * 257), photometric="miniswhite"), GREY)
    inks = np.dstack([255 - RGB, BAND // 2])
    printed = by_libtiff(written(inks, photometric="separated"))
    add("cmyk-lzw", written(inks, photometric="separated", compression="lzw", predictor=True), printed)
    add("cmyk-planar-16", written(inks.astype("u2") * 257, photometric="separated", planarconfig="separate"), printed)
    flat = over_white(RGB * (1 - inks[..., 3:] / 255), GREY)
    add("cmyk-alpha", written(np.dstack([inks, GREY]), photometric="separated", extrasamples=[2]), flat)
    palette = Image.fromarray(RGB).quantize(16)
    add("palette", saved(palette), np.array(palette.convert("RGB")))
    for bits in 2, 4, 10, 12, 14:
        samples = np.round(GREY / 255 * (2**bits - 1)).astype("u1" if bits < 8 else "u2")
        add(f"grey-{bits}-bits", written(samples, bitspersample=bits), np.round(samples / (2**bits - 1) * 255).astype("u1"))
    ycbcr = np.array(Image.fromarray(RGB).convert("YCbCr"))
    for planar in "contig", "separate":
        file = written(ycbcr, photometric="ycbcr", subsampling=(1, 1), planarconfig=planar)
        add(f"ycbcr-{planar}", file, by_libtiff(file))
    for across, down in (2, 2), (2, 1), (4, 2):  # No writer subsamples, so the units are put in by hand.
        cells = ycbcr[:16, :20].reshape(16 // down, down, 20 // across, across, 3).swapaxes(1, 2)
        units = np.concatenate([cells[..., 0].reshape(*cells.shape[:2], -1), cells[:, :, 0, 0, 1:]], axis=2)
        video = (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1)
        buffer = io.BytesIO(written(ycbcr[:16, :20], photometric="ycbcr", subsampling=(1, 1)))
        with tifffile.TiffFile(buffer) as tiff:
            page = tiff.pages.first
            page.tags[530].overwrite((across, down))
            page.tags[532].overwrite(video)
            buffer.seek(page.dataoffsets[0])
            buffer.write(units.tobytes())
        chroma = cells[:, :, 0, 0, 1:].repeat(down, 0).repeat(across, 1)
        levels = np.dstack([(ycbcr[:16, :20, 0] - 16.0) * 255 / 219, (chroma - 128.0) * 127 / 112])
        exact = np.round(levels @ [[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]]).clip(0, 255)
        np.testing.assert_allclose(by_libtiff(buffer.getvalue()), exact, atol=3)  # It truncates twice.
        add(f"ycbcr-{across}x{down}-video-levels", buffer.getvalue(), exact.astype("u1"))


def jpegs() -> None:
    rgb, grey = written(RGB, photometric="rgb"), written(GREY)
    for name, file in {
        "strips": libtiff("tiffcp -c jpeg -r 16", rgb),
        "tiles-big": libtiff("tiffcp -8 -B -c jpeg -t -w 16 -l 16", rgb),
        "rgb": libtiff("tiffcp -c jpeg:r -r 8", rgb),
        "planar": libtiff("tiffcp -c jpeg:r -r 8", written(RGB, photometric="rgb", planarconfig="separate")),
        "grey": libtiff("tiffcp -c jpeg -r 8", grey),
        "own-tables": written(RGB, compression="jpeg", subsampling=(2, 1), tile=(16, 16)),
        "cmyk": libtiff("tiffcp -c jpeg:r -r 8", written(np.dstack([255 - RGB, GREY // 2]), photometric="separated")),
    }.items():
        add(f"jpeg-{name}", file, by_libtiff(file))
    file = libtiff("tiffcp -c jpeg:r -r 8", written(np.dstack([RGB, GREY]), photometric="rgb", extrasamples=[0]))
    add("jpeg-infrared", file, tifffile.imread(io.BytesIO(file))[..., :3])


def faxes() -> None:
    """Row n has a run of about n pixels in each colour, and noise, so that every code occurs."""
    lengths = [*range(64), *range(64, 2700, 64)]
    rows = np.array([(np.arange(5400) >= n) & (np.arange(5400) < 2 * n) for n in lengths])
    noise = np.random.default_rng(1).random((24, 61)) < 0.3
    for name, page in {"runs": rows, "noise": noise}.items():
        image, want = Image.fromarray(page), page.astype("u1") * 255
        add(f"fax-{name}-huffman", saved(image, compression="tiff_ccitt"), want)
        for coding in "g3:1d:fill", "g3:2d", "g3:2d:fill -f lsb2msb -r 7", "g4", "g4 -t -w 1024 -l 32":
            add(f"fax-{name}-{coding}", libtiff(f"tiffcp -c {coding}", saved(image)), want)


def pages() -> None:
    for name, images in {"pages": [(RGB, 2), (GREY, 2)], "thumbnail-first": [(GREY[::4, ::4], 1), (RGB, 0)]}.items():
        file = io.BytesIO()
        with tifffile.TiffWriter(file) as tiff:
            for samples, role in images:
                tiff.write(samples, subfiletype=role, metadata=None)
        add(name, file.getvalue(), RGB)
    xmp = b'<x tiff:Orientation="6"/>'
    add("turned-big", written(np.rot90(RGB), bigtiff=True, extratags=[(274, "H", 1, 6, True)]), RGB)
    turned = written(np.rot90(RGB).astype("f4"), photometric="rgb", extratags=[(700, "B", len(xmp), xmp, True)])
    add("turned-float-by-xmp", turned, RGB)
    for kind, hole in ("f4", np.nan), ("f4", -3.4028235e38), ("f8", 999), ("i4", -5), ("u2", 9999):
        samples = np.where(x < 9, hole, GREY * (257.0 if kind == "u2" else 1.0)).astype(kind)
        add(f"no-data-{kind}-{hole}", written(samples, extratags=[(42113, "s", 0, str(hole), True)]), np.where(x < 9, 0, GREY))


for make in combinations, colour_spaces, jpegs, faxes, pages:
    make()
archive.close()
