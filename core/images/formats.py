"""The formats beside TIFF. Pillow reads their headers, and their pixels where it keeps them whole.

Its classes are called directly, since `PIL.Image.open` would put its limits of size before ours.
"""

import io
import math
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rascan.core.errors import InputError
from rascan.core.frame import Pixels
from rascan.core.images.counts import (
    CUT_SHORT,
    MAX_FILE_PIXELS,
    Declared,
    Image,
    check_size,
    image_of,
)

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PARSING_HEADER = threading.Lock()
"""NumPy parses its header with `ast`, which in early Python 3.11 fails if two threads are in it."""


def read_png(path: Path) -> Image:
    """A PNG, whose frames are a burst if it is animated. Pillow would cut colour to 8 bits."""
    import imagecodecs
    from PIL.PngImagePlugin import ChunkStream, PngImageFile

    content = _content(path)
    header = PngImageFile(io.BytesIO(content))
    check_size(header.n_frames * header.height * header.width, header.height, header.width)
    file = io.BytesIO(content)
    file.seek(8)
    chunks, bits = ChunkStream(file), None
    while (chunk := chunks.read())[0] != b"IEND":
        name, at, length = chunk
        if name == b"sBIT":  # which Pillow passes over; transparency comes last
            bits = max(content[at : at + (3 if length >= 3 else 1)])
        elif name == b"eXIf":  # which Pillow finds after the pixels only by decoding them
            header.info["exif"] = content[at : at + length]
        if file.seek(at + length + 4) + 8 > len(content):
            raise EOFError(CUT_SHORT)
    decode = imagecodecs.apng_decode if header.n_frames > 1 else imagecodecs.png_decode
    samples = decode(content).reshape(header.n_frames, header.height, header.width, -1)
    return image_of(samples, Declared(significant_bits=bits, orientation=_orientation(header)))


def read_bmp(path: Path) -> Image:
    from PIL.BmpImagePlugin import BmpImageFile

    return image_of(_decoded(BmpImageFile(io.BytesIO(_content(path)))), Declared())


def read_jpeg(path: Path) -> Image:
    from PIL.JpegImagePlugin import JpegImageFile

    picture = JpegImageFile(io.BytesIO(_content(path)))
    return image_of(_decoded(picture), Declared(orientation=_orientation(picture), lossy=True))


def read_pgm(path: Path) -> Image:
    """One PGM, or several in a row. Pillow would stretch their values to 8 or 16 bits."""
    from PIL.PpmImagePlugin import PpmImageFile

    content = _content(path)
    file = io.BytesIO(content)
    frames: list[Pixels] = []
    while content.startswith((b"P2", b"P5"), file.tell()):
        header = PpmImageFile(file)
        count = header.height * header.width
        check_size(count * (len(frames) + 1), header.height, header.width)
        tile: Any = header.tile[0]
        stored = np.dtype("u1" if header.mode == "L" else ">u2")
        maximum = np.iinfo(stored).max if tile.codec_name == "raw" else tile.args[-1]
        file.seek(tile.offset)
        if tile.codec_name == "ppm_plain":
            values = np.array(file.read().split()).astype(stored)
        else:
            values = np.frombuffer(file.read(count * stored.itemsize), stored)
        if values.size < count:
            raise EOFError(CUT_SHORT)
        if values.max() > maximum:
            raise ValueError(f"its values do not fit its declared maximum of {maximum}")
        frames.append(values.reshape(header.height, header.width, 1))
        while content[file.tell() : file.tell() + 1].isspace():
            file.read(1)
    return image_of(np.stack(frames), Declared(full_scale=None if maximum == 65535 else maximum))


def read_npy(path: Path) -> Image:
    """A NumPy array of one frame or several, whose last axis is colour if it is short."""
    with _PARSING_HEADER, path.open("rb") as file:
        version = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0
            if version == (1, 0)
            else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    has_channels = len(shape) > 2 and shape[-1] <= 4
    if dtype.kind not in "uif" or len(shape) - has_channels not in (2, 3):
        raise InputError(f"is not an image: it holds a {len(shape)}-dimensional array of {dtype}.")
    height, width, channels = shape[-3:] if has_channels else (*shape[-2:], 1)
    check_size(math.prod(shape), height, width)
    with _PARSING_HEADER:
        samples = np.load(path, allow_pickle=False).reshape(-1, height, width, channels)
    if channels == 2 and np.ptp(samples, axis=-1).any() and np.ptp(samples[..., 1]):
        raise InputError("holds 2 channels. Save the one to measure in a file of its own.")
    return image_of(samples, Declared())


def _decoded(picture: "ImageFile") -> Pixels:
    """An 8-bit picture as (1, height, width, channels), with a palette looked up."""
    check_size(picture.height * picture.width, picture.height, picture.width)
    return np.atleast_3d(np.array(picture if picture.mode == "L" else picture.convert("RGB")))[None]


def _orientation(picture: "ImageFile") -> int:
    from PIL import ExifTags
    from PIL.Image import Image as Picture

    # The base class's method, which reads Exif and XMP without decoding the pixels.
    orientation: int = Picture.getexif(picture).get(ExifTags.Base.Orientation, 1)
    return orientation


def _content(path: Path) -> bytes:
    if (size := path.stat().st_size) > 3 * MAX_FILE_PIXELS:
        raise InputError(f"is too large for an image: {size / 1e9:.1f} GB.")
    return path.read_bytes()
