"""The one image reader: TIFF, PNG, PGM, BMP, JPEG and NumPy files, at their stored values."""

import logging
import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rascan.core.errors import InputError
from rascan.core.frame import Pixels

MAX_FRAME_PIXELS = 100_000_000
MAX_FILE_PIXELS = 400_000_000
"""In all frames together: 300 frames of 1280x1024, or 20 of 20 megapixels."""

_CUT_SHORT = "it ends before its last pixel"
_LOSSY = (
    "JPEG is lossy and usually not linear in the light, so its numbers cannot be compared "
    "with a raw frame's."
)
_TIFF_JPEG_COMPRESSIONS = (6, 7)
_PGM_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PGM_HEADER = re.compile(rb"\s*P([25])" + (_PGM_GAP + rb"(\d{1,12})") * 3 + rb"\s")

# Whatever tifffile would log about a damaged file, the refusal says once.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False)
class Image:
    """What one file holds. Its pages are one burst."""

    pixels: Pixels
    """(frames, height, width), as stored."""
    full_scale: int | None
    """As the file declares it, else the likeliest for its values; None for floating point."""
    notes: tuple[str, ...] = ()
    dark: Pixels | None = None
    """The laser-off frames of a scan file."""


def read_image(path: str | PathLike[str]) -> Image:
    """Read a file by its content, whatever its name. Sizes are checked before decoding."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    reader = next((read for magic, read in _READERS.items() if start.startswith(magic)), None)
    if reader is None:
        what = "is not a TIFF, PNG, PGM, BMP, JPEG or NumPy image" if start else "is empty"
        raise InputError(f"{path} {what}.")
    try:
        return reader(path)
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except Exception as error:  # each decoder has its own errors, and no list of them
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from error


def likely_full_scale(pixels: Pixels) -> int | None:
    """Where a sensor with these values saturates: 8 to 16 bits, left- or right-aligned."""
    if pixels.dtype.kind not in "ui":
        return None
    if pixels.dtype.itemsize == 1:
        return int(np.iinfo(pixels.dtype).max)
    top, used = int(pixels.max()), int(np.bitwise_or.reduce(pixels, axis=None))
    for bits in (8, 10, 12, 14):
        step = 1 << (16 - bits)
        if 4095 < top < 65536 and used % step == 0:
            return 65536 - step
    return next((2**bits - 1 for bits in (10, 12, 14, 16) if top < 2**bits), None)


def _read_tiff(path: Path) -> Image:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        darks = [series for series in tiff.series[1:] if series.name.lower() == "dark"]
        lit = tiff.series[0]
        # A stack that was written page by page holds one series for each page.
        lits = [s for s in tiff.series if s not in darks and s.shape == lit.shape]
        lits = lits if len(lit) == 1 and not tiff.is_ome else [lit]
        page = lit.keyframe
        _check_size(
            sum(series.size for series in lits + darks[:1]), page.imagelength, page.imagewidth
        )
        _check_tiff_is_whole(tiff)
        bursts = [_tiff_frames(series) for series in lits]
        pixels, notes = _grey(np.concatenate(bursts) if len(bursts) > 1 else bursts[0])
        dark = _grey(_tiff_frames(darks[0]))[0] if darks else None
        declared = re.search(r'SignificantBits="(\d\d?)"', page.description)
    bits = int(declared[1]) if declared else page.bitspersample
    # Many writers declare the container's depth, and left-aligned values exceed the sensor's.
    is_sensor_depth = pixels.dtype.kind == "u" and 8 <= bits < 16 and pixels.max() < 2**bits
    if page.compression in _TIFF_JPEG_COMPRESSIONS:
        notes += (_LOSSY,)
    return Image(pixels, 2**bits - 1 if is_sensor_depth else likely_full_scale(pixels), notes, dark)


def _check_tiff_is_whole(tiff: Any) -> None:
    """tifffile reads what is left of a cut file, which would pass for a shorter burst."""
    file, layout = tiff.filehandle, tiff.tiff
    for page in tiff.pages:
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file.size:
            raise EOFError(_CUT_SHORT)
    file.seek(tiff.pages.next_page_offset)
    (next_page_at,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if next_page_at or tiff.series[0].size < promised * tiff.pages.first.size:
        raise EOFError("pages are missing")


def _tiff_frames(series: Any) -> Pixels:
    """(frames, height, width, channels)."""
    pixels: Pixels = series.asarray()
    page = series.keyframe
    if "S" in series.axes:
        pixels = np.moveaxis(pixels, series.axes.index("S"), -1)
    pixels = pixels.reshape(-1, page.imagelength, page.imagewidth, page.samplesperpixel)
    if page.samplesperpixel > 1 and page.planarconfig == 2 and series.kind == "shaped":
        # tifffile itself writes an array of three or four frames as the planes of one RGB page.
        return np.moveaxis(pixels, -1, 1).reshape(-1, page.imagelength, page.imagewidth, 1)
    return pixels


def _read_png(path: Path) -> Image:
    import imagecodecs

    content = _content(path)
    width, height = struct.unpack_from(">II", content, 16)
    _check_size(height * width, height, width)
    if b"IEND" not in content:
        raise EOFError(_CUT_SHORT)
    return _image(np.atleast_3d(imagecodecs.png_decode(content))[None])


def _read_bmp(path: Path) -> Image:
    content = _content(path)
    size, width, height = struct.unpack_from("<I12xii", content, 2)
    _check_size(abs(height * width), abs(height), abs(width))
    if len(content) < size:
        raise EOFError(_CUT_SHORT)
    return _image(_decoded_by_opencv(content))


def _read_jpeg(path: Path) -> Image:
    content = _content(path)
    at = 2
    while content[at + 1] not in (0xC0, 0xC1, 0xC2, 0xC3):  # the markers that give the size
        at += 2 + struct.unpack_from(">H", content, at + 2)[0]
    height, width = struct.unpack_from(">HH", content, at + 5)
    _check_size(height * width, height, width)
    if content.find(b"\xff\xd9", at) < 0:  # the decoder would paint the rest grey
        raise EOFError(_CUT_SHORT)
    return _image(_decoded_by_opencv(content), _LOSSY)


def _decoded_by_opencv(content: bytes) -> Pixels:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels[None, ..., None] if pixels.ndim == 2 else pixels[None, ..., 2::-1]


def _read_pgm(path: Path) -> Image:
    """Read here because the libraries rescale to 8 or 16 bits, or drop the declared maximum."""
    content = _content(path)
    frames: list[Pixels] = []
    at = 0
    while header := _PGM_HEADER.match(content, at):
        kind, width, height, maximum = map(int, header.groups())
        count, at = height * width, header.end()
        _check_size(count * (len(frames) + 1), height, width)
        stored = np.dtype("u1" if maximum < 256 else ">u2")
        if kind == 2:
            values, at = np.array(content[at:].split()).astype(stored), len(content)
        else:
            available = min(count, (len(content) - at) // stored.itemsize)
            values, at = np.frombuffer(content, stored, available, at), at + count * stored.itemsize
        if values.size < count:
            raise EOFError(_CUT_SHORT)
        frames.append(values.reshape(height, width))
    if not frames:
        raise ValueError("its header is incomplete")
    pixels = np.stack(frames, dtype=stored.newbyteorder("="))
    if not 0 < maximum < 65536 or pixels.max() > maximum:
        raise ValueError(f"its values do not fit its declared maximum of {maximum}")
    return Image(pixels, likely_full_scale(pixels) if maximum == 65535 else maximum)


def _read_npy(path: Path) -> Image:
    with path.open("rb") as file:
        version = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0
            if version == (1, 0)
            else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    if dtype.kind not in "uif" or len(shape) not in (2, 3, 4):
        raise InputError(f"is not an image: it holds a {len(shape)}-dimensional array of {dtype}.")
    has_channels = len(shape) == 4 or (len(shape) == 3 and shape[-1] <= 4)
    height, width, channels = shape[-3:] if has_channels else (*shape[-2:], 1)
    _check_size(math.prod(shape), height, width)
    return _image(np.load(path, allow_pickle=False).reshape(-1, height, width, channels))


def _content(path: Path) -> bytes:
    if (size := path.stat().st_size) > 3 * MAX_FILE_PIXELS:
        raise InputError(f"is too large for an image: {size / 1e9:.1f} GB.")
    return path.read_bytes()


def _check_size(total: int, height: int, width: int) -> None:
    if total == 0:
        raise InputError("holds no pixels.")
    if height * width > MAX_FRAME_PIXELS or total > MAX_FILE_PIXELS:
        raise InputError(
            f"is too large: {width}x{height} pixels a frame, {total / 1e6:,.0f} million in all. "
            f"The limits are {MAX_FRAME_PIXELS // 10**6} million a frame and "
            f"{MAX_FILE_PIXELS // 10**6} million a file."
        )


def _image(frames: Pixels, *notes: str) -> Image:
    pixels, colour_notes = _grey(frames)
    return Image(pixels, likely_full_scale(pixels), colour_notes + notes)


def _grey(frames: Pixels) -> tuple[Pixels, tuple[str, ...]]:
    """One channel of (frames, height, width, channels), and a note if the choice mattered."""
    if frames.dtype.kind not in "uif":
        raise InputError(f"holds {frames.dtype} values, not grey levels.")
    native = frames.dtype.newbyteorder("=")
    first, *others = (frames[..., c] for c in range(3 if frames.shape[-1] >= 3 else 1))
    if all(np.array_equal(first, other) for other in others):
        return np.ascontiguousarray(first, native), ()
    # A mix of the channels would hide that one of them is saturated.
    brightest = int(np.argmax([channel.mean() for channel in (first, *others)]))
    note = f"A colour image: only its {('red', 'green', 'blue')[brightest]} channel was measured."
    return np.ascontiguousarray(frames[..., brightest], native), (note,)


_READERS: dict[bytes | tuple[bytes, ...], Callable[[Path], Image]] = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): _read_tiff,
    b"\x89PNG": _read_png,
    b"BM": _read_bmp,
    b"\xff\xd8\xff": _read_jpeg,
    (b"P2", b"P5"): _read_pgm,
    b"\x93NUMPY": _read_npy,
}
