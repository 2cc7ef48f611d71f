"""Write files.zip: small HEIC and AVIF files, each beside a PNG of what libheif or libavif shows, laid over white.

Needs Pillow, imagecodecs, pillow-heif and libavif's avifenc.
"""

import io
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

pillow_heif.register_heif_opener()
archive = zipfile.ZipFile(Path(__file__).with_name("files.zip"), "w")


def scene(width: int, height: int) -> np.ndarray:
    y, x = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    return np.dstack([x * 255, y * 255, 230 - x * y * 200, 255 - x * 250]).astype(np.uint8)


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def add(name: str, file: bytes, crop: tuple[int, int, int, int] | None = None) -> None:
    stored = Image.open(io.BytesIO(file))
    shown = ImageOps.exif_transpose(stored.crop(crop) if crop else stored).convert("RGBA")  # Pillow crops no AVIF.
    flat = Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown).convert("RGB")
    for entry, content in (name, file), (f"{name}.png", saved(flat, "PNG")):
        archive.writestr(zipfile.ZipInfo(entry), content, zipfile.ZIP_DEFLATED)


rgba = Image.fromarray(scene(45, 31))
rgb = rgba.convert("RGB")
for kind, extension in ("HEIF", "heic"), ("AVIF", "avif"):
    add(f"grey.{extension}", saved(rgb.convert("L"), kind))
    add(f"alpha.{extension}", saved(rgba, kind))
    add(f"444.{extension}", saved(rgb, kind, chroma=444, subsampling="4:4:4"))
    add(f"two-pictures.{extension}", saved(rgb, kind, save_all=True, append_images=[rgb.rotate(180)]))
    for code in range(1, 9):  # The writers turn the tag into irot and imir.
        exif = Image.Exif()
        exif[274] = code
        add(f"orientation-{code}.{extension}", saved(rgb, kind, exif=exif.tobytes()))
add("video-range.avif", saved(rgb, "AVIF", range="limited"))
add("premultiplied.avif", saved(rgba, "AVIF", alpha_premultiplied=True))
add("video-range-709.heic", saved(rgb, "HEIF", matrix_coefficients=1, full_range_flag=0))
add("rgb.heic", saved(rgb, "HEIF", matrix_coefficients=0, chroma=444))
add("422.heic", saved(rgb, "HEIF", chroma=422))
exif[274] = 6
add("grid-turned.heic", saved(Image.fromarray(scene(150, 100)[..., :3]), "HEIF", tile_size=64, exif=exif.tobytes()))
add("grid-alpha.heic", saved(Image.fromarray(scene(150, 100)), "HEIF", tile_size=64))
for mode, channels in ("RGB;16", 3), ("RGBA;16", 4):
    deep = io.BytesIO()
    pillow_heif.encode(mode, (45, 31), (scene(45, 31)[..., :channels].astype("<u2") * 257).tobytes(), deep)
    add(f"10-bit-{channels}.heic", deep.getvalue())
for channels in 3, 4:
    add(f"10-bit-{channels}.avif", imagecodecs.avif_encode(scene(45, 31)[..., :channels].astype("u2") * 4, 80, bitspersample=10))
for name, options in {"grid": "--grid 2x2 --irot 3", "cropped": "--crop 4,10,90,60 --irot 1 --imir 1"}.items():
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(scene(160, 128)[..., :3]).save(Path(folder, "in.png"))
        subprocess.run(["avifenc", "--yuv", "444", *options.split(), "in.png", "out.avif"], cwd=folder, check=True)
        file = Path(folder, "out.avif").read_bytes()
    add(f"{name}.avif", file, (4, 10, 94, 70) if name == "cropped" else None)
archive.close()
