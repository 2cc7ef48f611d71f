"""Draw machined plates, of which a few have one small flaw: a test of rare classes."""

import math
import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 256


def plate(chance: random.Random) -> Image.Image:
    """Brushed metal under uneven light, with a bore and four holes."""
    noise = np.random.default_rng(chance.getrandbits(32))
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE - 0.5
    level = chance.uniform(130, 190) + chance.uniform(-50, 50) * x + chance.uniform(-50, 50) * y
    level += noise.normal(0, 4, (SIDE, 1)) + noise.normal(0, 4, (SIDE, SIDE))
    tint = np.array([chance.uniform(0.92, 1.05) for _ in range(3)])
    image = Image.fromarray((level[..., None] * tint).clip(0, 255).astype(np.uint8))
    pen, turn = ImageDraw.Draw(image), chance.uniform(0, math.pi / 2)
    centre = complex(SIDE / 2 + chance.uniform(-10, 10), SIDE / 2 + chance.uniform(-10, 10))
    holes = [(centre + 80 * complex(math.cos(turn), math.sin(turn)) * 1j**i, 13) for i in range(4)]
    for at, radius in [(centre, 34), *holes]:
        pen.circle((at.real, at.imag), radius, fill=(35, 35, 40), outline=(215, 215, 220), width=2)
    return image


def damage(image: Image.Image, chance: random.Random) -> None:
    """Add a pit or a scratch on the metal. A third of them lie within 16 pixels of the frame."""
    while True:
        x, y = chance.uniform(6, SIDE - 6), chance.uniform(6, SIDE - 6)
        if chance.random() < 1 / 3:
            edge = chance.choice([chance.uniform(6, 16), SIDE - chance.uniform(6, 16)])
            x, y = chance.choice([(edge, y), (x, edge)])
        if np.asarray(image.crop((int(x) - 5, int(y) - 5, int(x) + 5, int(y) + 5))).min() > 60:  # not in a hole
            break
    pen, shade = ImageDraw.Draw(image), (chance.randint(40, 80),) * 3
    if chance.random() < 0.5:
        pen.circle((x, y), chance.uniform(2.5, 4.5), fill=shade)
    else:
        angle, half = chance.uniform(0, math.pi), chance.uniform(6, 11)
        dx, dy = half * math.cos(angle), half * math.sin(angle)
        pen.line((x - dx, y - dy, x + dx, y + dy), fill=shade, width=2)


def draw(root: Path, seed: int, count: int = 3000, flawed: float = 0.03) -> None:
    chance = random.Random(seed)
    for number in range(count):
        image, label = plate(chance), "flawed" if number < count * flawed else "good"
        if label == "flawed":
            damage(image, chance)
        (root / label).mkdir(parents=True, exist_ok=True)
        image.filter(ImageFilter.GaussianBlur(0.6)).save(root / label / f"{number}.jpg", quality=90)
