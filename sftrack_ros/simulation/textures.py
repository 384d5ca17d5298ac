"""Surfaces and silhouettes. Surfaces are log intensity with zero mean and unit spread."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sftrack_ros.simulation.camera import Image


def normalised(image: np.ndarray) -> Image:
    return ((image - image.mean()) / (image.std() + 1e-3)).astype(np.float32)


def clouds(rng: Generator, side: int) -> Image:
    roughness, image = rng.uniform(0.5, 1.0), np.zeros((side, side), np.float32)
    for octave in range(1, int(np.log2(side))):
        coarse = rng.standard_normal((2**octave + 1,) * 2, np.float32)
        image += roughness**octave * cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
    return normalised(np.tanh(normalised(image) * rng.choice([0.3, 1.5, 6])))


def clutter(rng: Generator, side: int) -> Image:
    """Overlapping discs, boxes, bars and letters, large ones first."""
    image = np.full((side, side), 128, np.uint8)
    count = int(rng.uniform(3, 8 + side * side / 250))
    upright = rng.random() < 0.5
    for size in np.sort(np.exp(rng.uniform(np.log(3), np.log(min(side / 2, 70)), count)))[::-1]:
        (x, y), shade, kind = rng.integers(side, size=2).tolist(), [int(rng.integers(256))], rng.random()
        angle = 90.0 * int(rng.integers(2)) if upright else rng.uniform(0, 180)
        if kind < 0.3:
            cv2.ellipse(image, ((x, y), (size * 1.5, size * rng.uniform(0.6, 1.5)), angle), shade, -1, cv2.LINE_AA)
        elif kind < 0.9:
            extent = (size * 1.5, size * rng.uniform(0.4, 1.5)) if kind < 0.7 else (size * 5, rng.uniform(1, 4))
            cv2.fillConvexPoly(image, cv2.boxPoints(((x, y), extent, angle)).astype(np.int32), shade, cv2.LINE_AA)
        else:
            cv2.putText(image, chr(rng.integers(48, 91)), (x, y), cv2.FONT_HERSHEY_SIMPLEX, size / 20, shade, 2)
    return normalised(image)


def tiles(rng: Generator, side: int) -> Image:
    """Repeating structure: chequers, windows, stripes and boards of markers."""
    cell = int(rng.integers(3, 16))
    row, column = np.indices((side // cell + 1,) * 2)
    period, bits = rng.integers(4, 10), rng.integers(2, size=row.shape)
    within = np.minimum(row % period, column % period)
    markers = np.where(within == 0, 1, bits * (within > 1) * (np.maximum(row % period, column % period) < period - 1))
    windows = (row % 2) * (column % 2) * rng.uniform(0.5, 1, row.shape)
    cells = [(row + column) % 2, bits, markers, markers, windows, bits[:1] + 0.3 * bits[:, :1]][rng.integers(6)]
    return normalised(np.kron(cells, np.ones((cell, cell)))[:side, :side])


def photograph(rng: Generator, side: int, photographs: Sequence[Image]) -> Image:
    photo = photographs[int(rng.integers(len(photographs)))]
    cut = min(int(side * rng.uniform(0.8, 4)), *photo.shape)
    y, x = (rng.integers(extent - cut + 1) for extent in photo.shape)
    return normalised(cv2.resize(photo[y : y + cut, x : x + cut], (side, side), interpolation=cv2.INTER_AREA))


def surface(rng: Generator, side: int, photographs: Sequence[Image] = ()) -> Image:
    if photographs and rng.random() < 0.35:
        return photograph(rng, side, photographs)
    return [clouds, clutter, clutter, tiles][rng.integers(4)](rng, side)


def rings(rng: Generator, side: int) -> Image:
    """Discs within discs, as of a wheel, a dial or an eye."""
    radius = np.hypot(*(np.indices((side, side)) / side * 2 - 1))
    edges = np.sort(rng.uniform(0.15, 0.9, rng.integers(1, 4)))
    return normalised(rng.standard_normal(4)[np.searchsorted(edges, radius)] + 0.2 * clouds(rng, side))


def silhouette(rng: Generator, side: int, kind: str) -> Image:
    """The coverage of a `disc`, `block`, `blob`, `polygon`, `winged` or `limbed` shape that fills its square."""
    mask = np.zeros((192, 192), np.uint8)
    if kind in ("winged", "limbed"):
        cv2.ellipse(mask, ((96, 96), rng.uniform(20, 80, 2).tolist(), 0), [255], -1)
        for _ in range(rng.integers(1, 3) if kind == "winged" else rng.integers(2, 6)):
            heading = rng.normal(0, 0.4) if kind == "winged" else rng.uniform(0, 2 * np.pi)
            length, girth = rng.uniform(50, 95), rng.uniform(8, 40)
            centre = 96 + length / 2 * np.array([np.cos(heading), np.sin(heading)])
            cv2.ellipse(mask, (centre.tolist(), (length, girth), np.degrees(heading)), [255], -1)
        if kind == "winged":
            mask |= mask[:, ::-1]
    else:
        corners = rng.integers(3, 9) if kind == "polygon" else 64
        angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        radius = np.ones(corners)
        if kind == "block":
            power = rng.uniform(3, 20)
            radius = (np.abs(np.cos(angle)) ** power + np.abs(np.sin(angle)) ** power) ** (-1 / power)
        elif kind == "blob":
            radius = np.exp(sum(rng.normal(0, 0.4 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 8)))
        elif kind == "polygon":
            angle, radius = angle + rng.uniform(0, 0.6, corners), rng.uniform(0.6, 1, corners)
        points = 96 + 95 * radius / radius.max() * np.array([np.cos(angle), np.sin(angle)])
        cv2.fillPoly(mask, [points.T.astype(np.int32)], [255])
    x, y, width, height = cv2.boundingRect(mask)
    tight = mask[y : y + height, x : x + width].astype(np.float32) / 255
    return cv2.resize(tight, (side, side), interpolation=cv2.INTER_AREA)
