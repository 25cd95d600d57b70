"""Writes shapes/ and shapes.csv: drawn shapes of random size, place, turn and color.

python sample_data/generate_shapes.py
"""

import colorsys
import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

HERE = Path(__file__).parent
SIDE, SMOOTHING = 96, 4
PER_CLASS, LABELED = 24, 2
# The number of corners, and how far out every second one lies.
SHAPES = {"circle": (60, 1), "square": (4, 1), "star": (10, 0.45), "triangle": (3, 1)}


def color(hue, lightness):
    return tuple(int(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, 0.6))


def drawn(shape, rng):
    (corners, inner), side = SHAPES[shape], SIDE * SMOOTHING
    angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(corners) / corners
    radii = side * rng.uniform(0.26, 0.42) * np.where(np.arange(corners) % 2, inner, 1)
    points = side * rng.uniform(0.43, 0.57, 2) + (radii * [np.cos(angles), np.sin(angles)]).T
    image = Image.new("RGB", (side, side), color(rng.random(), 0.92))
    ImageDraw.Draw(image).polygon(list(map(tuple, points)), color(rng.random(), rng.uniform(0.35, 0.55)))
    return image.reduce(SMOOTHING).quantize(8)


def main():
    rng, seen = np.random.default_rng(0), dict.fromkeys(SHAPES, 0)
    (HERE / "shapes").mkdir(exist_ok=True)
    with (HERE / "shapes.csv").open("w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["image", "label"])
        for number, shape in enumerate(rng.permutation(list(SHAPES) * PER_CLASS), 1):
            drawn(shape, rng).save(HERE / (name := f"shapes/{number:02}.png"), optimize=True)
            seen[shape] += 1
            rows.writerow([name, shape if seen[shape] <= LABELED else ""])


if __name__ == "__main__":
    main()
