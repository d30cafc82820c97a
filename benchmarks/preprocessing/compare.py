"""Compares `lapwing convert` with OpenCV and Pillow, and records their results for the tests.

    compare.py PROGRAM IMAGE...    prints the largest differences, and exits with 1 if one is over a grey level
    compare.py --record FOLDER     writes tests/io/recorded

Each image is decoded once, by Pillow, and handed to the program as a PNG, so all start from the same pixels.
It needs numpy, pillow 13 or later, and opencv-python-headless.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image, ImageOps

Pixels = NDArray[Any]
Size = tuple[int, int]  # The width, then the height.

SIZES = [(224, 224), (96, 96), (320, 200), (701, 997)]
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_STD = np.array([0.229, 0.224, 0.225])
CAFFE_MEAN = np.array([103.939, 116.779, 123.68])
ORIENTATION_TAG = 0x0112


def opencv(pixels: Pixels, size: Size) -> Pixels:
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))


def pillow(pixels: Pixels, size: Size, resampling: Image.Resampling = Image.Resampling.BILINEAR) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize(size, resampling))


def bicubic(pixels: Pixels, size: Size) -> Pixels:
    return pillow(pixels, size, Image.Resampling.BICUBIC)


def opencv_grey(pixels: Pixels, size: Size) -> Pixels:
    return opencv(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size)[..., None]


def pillow_grey(pixels: Pixels, size: Size) -> Pixels:
    return pillow(np.asarray(Image.fromarray(pixels).convert("L")), size)[..., None]


def letterbox(pixels: Pixels, size: Size) -> Pixels:
    height, width = pixels.shape[:2]
    ratio = min(size[0] / width, size[1] / height)
    scaled = opencv(pixels, (round(width * ratio), round(height * ratio)))
    across, down = size[0] - scaled.shape[1], size[1] - scaled.shape[0]
    margins = (down // 2, down - down // 2, across // 2, across - across // 2)
    return np.asarray(cv2.copyMakeBorder(scaled, *margins, cv2.BORDER_CONSTANT, value=(114, 114, 114)))


def capped(pixels: Pixels, size: Size) -> Pixels:
    height, width = pixels.shape[:2]
    ratio = min(size[0] / min(width, height), size[0] * 5 // 4 / max(width, height))
    return opencv(pixels, (round(width * ratio), round(height * ratio)))


def torchvision(pixels: Pixels, size: Size) -> Pixels:
    """What Resize, CenterCrop, ToTensor and Normalize do to a Pillow image."""
    height, width = pixels.shape[:2]
    side, edge = size[0], round(size[0] / 0.875)
    scaled = pillow(pixels, (edge * width // min(width, height), edge * height // min(width, height)))
    top, left = (round((extent - side) / 2) for extent in scaled.shape[:2])
    return np.asarray(
        ((scaled[top : top + side, left : left + side] / 255 - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1)
    )


def inception(pixels: Pixels, size: Size) -> Pixels:
    height, width = pixels.shape[:2]
    top, left = height // 16, width // 16
    return opencv(pixels[top : height - top, left : width - left], size) / 127.5 - 1


def caffe(pixels: Pixels, size: Size) -> Pixels:
    height, width = pixels.shape[:2]
    side = size[0]
    ratio = round(side / 0.875) / min(width, height)
    scaled = opencv(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), (round(width * ratio), round(height * ratio)))
    top, left = ((extent - side) // 2 for extent in scaled.shape[:2])
    return np.asarray(scaled[top : top + side, left : left + side] - CAFFE_MEAN)


@dataclass
class Case:
    flags: str  # With {w} and {h} for the size, and {cap} for a quarter more than the width.
    peer: Callable[[Pixels, Size], Pixels]
    levels_per_unit: float = 1


CASES = [
    Case("--size {w}x{h} --bytes", opencv),
    Case("--size {w}x{h} --bytes --resize pillow", pillow),
    Case("--size {w}x{h} --bytes --resize pillow-bicubic", bicubic),
    Case("--size {w}x{h} --bytes --channels grey", opencv_grey),
    Case("--size {w}x{h} --bytes --channels grey --resize pillow", pillow_grey),
    Case("--size {w}x{h} --bytes --fit letterbox --pad 114", letterbox),
    Case("--scale {w},{cap} --bytes", capped),
    Case("--size {w} --preset torchvision --layout nchw", torchvision, 255 * 0.229),
    Case("--size {w}x{h} --preset inception", inception, 127.5),
    Case("--size {w} --preset caffe", caffe),
]


def difference(program: str, file: Path, flags: str, expected: Pixels) -> float:
    output = file.with_suffix(".npy")
    subprocess.run(
        [program, "convert", "-q", file, "-o", output, *flags.split()], check=True, stdout=subprocess.DEVNULL
    )
    ours = np.load(output)[0].astype(np.float64)
    return float(np.abs(ours - expected).max()) if ours.shape == expected.shape else float("inf")


def orientation_difference(program: str, pixels: Pixels, file: Path) -> float:
    worst = 0.0
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION_TAG] = orientation
        Image.fromarray(pixels).save(file, exif=exif, compress_level=1)
        upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))
        worst = max(worst, difference(program, file, "--bytes", upright))
    return worst


def compare(program: str, images: list[Path]) -> bool:
    worst: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "pixels.png"
        for image in images:
            pixels = np.asarray(Image.open(image).convert("RGB"))
            worst["EXIF"] = max(worst.get("EXIF", 0), orientation_difference(program, pixels, file))
            Image.fromarray(pixels).save(file, compress_level=1)
            for case in CASES:
                for size in SIZES:
                    flags = case.flags.format(w=size[0], h=size[1], cap=size[0] * 5 // 4)
                    levels = difference(program, file, flags, case.peer(pixels, size)) * case.levels_per_unit
                    worst[case.flags] = max(worst.get(case.flags, 0), levels)
    print(f"OpenCV {cv2.__version__}, Pillow {PIL.__version__}, {len(images)} images, {len(SIZES)} sizes")
    for name, levels in worst.items():
        print(f"{levels:6.3f}  {name}")
    return max(worst.values()) <= 1.001  # Float32 leaves a little on top of a whole level.


def record(folder: Path) -> None:
    """Noise, which is the hardest picture to resize alike."""
    folder.mkdir(exist_ok=True)
    pixels = np.random.default_rng(1).integers(0, 256, (22, 30, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(folder / "noise.png")
    results = {peer.__name__: peer(pixels, (9, 25)) for peer in (opencv, pillow, bicubic, opencv_grey, pillow_grey)}
    results |= {peer.__name__: peer(pixels, (7, 7)) for peer in (letterbox, torchvision, inception, caffe)}
    results["bicubic_flat"] = bicubic(pixels, (33, 5))  # For this one Pillow scales down first.
    # The image's first bytes, taken for a frame of 8x6.
    planes, packed = pixels.ravel()[:72].reshape(9, 8), pixels.ravel()[:96].reshape(6, 8, 2)
    results["nv12"] = cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_NV12)
    results["nv21"] = cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_NV21)
    results["yuyv"] = cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_YUYV)
    for name, result in results.items():
        np.save(
            folder / f"{name}.npy", np.ascontiguousarray(result, np.uint8 if result.dtype == np.uint8 else np.float32)
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", type=Path, metavar="FOLDER")
    parser.add_argument("program", nargs="?")
    parser.add_argument("images", nargs="*", type=Path)
    arguments = parser.parse_args()
    if arguments.record:
        record(arguments.record)
        return 0
    if not arguments.images:
        parser.error("give the program and some images")
    return 0 if compare(arguments.program, arguments.images) else 1


if __name__ == "__main__":
    sys.exit(main())
