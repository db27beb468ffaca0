import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
import tifffile

from rascan.core.errors import InputError
from rascan.core.images import likely_full_scale, read_image

RNG = np.random.default_rng(0)
GREY8 = RNG.integers(0, 256, (20, 30), np.uint8)
GREY12 = RNG.integers(0, 4096, (20, 30), np.uint16)
STACK = RNG.integers(0, 4096, (5, 20, 30), np.uint16)


def opencv(path, pixels):
    assert cv2.imwrite(str(path), pixels)


def pillow(path, pixels):
    PIL.Image.fromarray(pixels).save(path)


def page_by_page(path, frames):
    with tifffile.TiffWriter(path) as tiff:
        for frame in frames:
            tiff.write(frame)


def tiff(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, **options)


def plain_pgm(path, pixels):
    path.write_text("P2\n# a comment\n30 20\n4095\n" + " ".join(map(str, pixels.flat)) + "\n")


def as_colour(channels):
    return lambda path, grey: pillow(
        path, np.dstack([grey] * 3 + [grey * 0 + 255] * (channels - 3))
    )


FILES = {
    "8.png": (pillow, GREY8),
    "16.png": (opencv, GREY12),
    "rgb.png": (as_colour(3), GREY8),
    "rgba.png": (as_colour(4), GREY8),
    "palette.png": (lambda path, grey: PIL.Image.fromarray(grey).convert("P").save(path), GREY8),
    "8.bmp": (pillow, GREY8),
    "rgb.bmp": (as_colour(3), GREY8),
    "8.pgm": (opencv, GREY8),
    "16.pgm": (opencv, GREY12),
    "plain.pgm": (plain_pgm, GREY12),
    "lzw.tif": (opencv, GREY12),
    "rgb.tif": (as_colour(3), GREY8),
    "big-endian.tif": (tiff(byteorder=">"), GREY12),
    "bigtiff.tif": (tiff(bigtiff=True), GREY12),
    "float.tif": (tiff(), GREY12.astype(np.float32) / 7),
    "stack.tif": (tiff(), STACK),
    "three.tif": (tiff(photometric="minisblack"), STACK[:3]),
    "imagej.tif": (tiff(imagej=True), STACK),
    "pages.tif": (page_by_page, STACK),
    "frame.npy": (np.save, GREY12),
    "stack.npy": (np.save, STACK.astype(">u2")),
}


def written(name, folder):
    write, pixels = FILES[name]
    write(folder / name, pixels)
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_stored_values_come_back_whatever_the_file_is_called(name, tmp_path):
    image = read_image(written(name, tmp_path).rename(tmp_path / "größe 1.dat"))
    np.testing.assert_array_equal(image.pixels, FILES[name][1].reshape(-1, 20, 30))
    assert image.pixels.dtype.isnative
    assert image.notes == ()


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_is_refused_or_has_lost_no_pixel(name, tmp_path):
    path = written(name, tmp_path)
    whole, pixels, refused = path.read_bytes(), read_image(path).pixels, 0
    for size in np.linspace(0, len(whole) - 8, 25, dtype=int):
        path.write_bytes(whole[:size])
        try:
            np.testing.assert_array_equal(read_image(path).pixels, pixels)
        except InputError:
            refused += 1
    assert refused >= 20


def test_a_cut_jpeg_is_refused(tmp_path):
    opencv(path := tmp_path / "a.jpg", GREY8)
    assert "lossy" in read_image(path).notes[0]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_real_colour_gives_its_brightest_channel_and_says_so(tmp_path):
    for suffix in ("png", "bmp", "tif"):
        pillow(path := tmp_path / f"red.{suffix}", np.dstack([GREY8, GREY8 // 4, GREY8 // 9]))
        image = read_image(path)
        np.testing.assert_array_equal(image.pixels[0], GREY8)
        assert "red channel" in image.notes[0]


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + chunk + struct.pack(">I", zlib.crc32(chunk))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"subject,joint\n", "is not a TIFF"),
        (png_header(60_000, 60_000), "too large: 60000x60000"),
        (b"P5 100000 100000 255\n", "too large"),
        (b"P5 0 0 255\n", "no pixels"),
        (b"P5 2 2 0\n\0\0\0\0", "damaged"),
        (b"P5 2 2 100\n\0\0\0\xff", "damaged"),
        (b"BM" + struct.pack("<I12xii", 54, 50_000, -50_000), "too large"),
    ],
)
def test_what_is_no_usable_image_is_refused_by_name(content, words, tmp_path):
    (path := tmp_path / "odd.png").write_bytes(content)
    with pytest.raises(InputError, match=words) as refusal:
        read_image(path)
    assert str(path) in str(refusal.value)


def test_huge_tiff_and_numpy_files_are_refused_before_decoding(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(20_000, 20_000), dtype="u1")
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (500, 1000, 1000))
    for name in ("a.tif", "a.npy"):
        with pytest.raises(InputError, match="too large"):
            read_image(tmp_path / name)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.full((20, 20), None))
    with pytest.raises(InputError, match="not an image"):
        read_image(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("values", "expected"),
    [([3, 900], 1023), ([3, 4095], 4095), ([16, 65520], 65520), ([3, 40000], 65535)],
)
def test_full_scale_is_the_likeliest_for_the_values(values, expected):
    assert likely_full_scale(np.array(values, np.uint16)) == expected


def test_reference_formats_decode_exactly(reference_data):
    folder = reference_data / "images" / "formats"

    def by_pillow(name):
        with PIL.Image.open(folder / name) as image:
            return np.array([np.array(page) for page in PIL.ImageSequence.Iterator(image)])

    flower = (folder / "flower_small.g.depth12.pgm").read_bytes()
    expected = {
        "12bit.cropped.tif": by_pillow("12in16bit.tif"),
        "12in16bit.tif": by_pillow("12in16bit.tif"),
        "16bit.MM.cropped.tif": by_pillow("16bit.deflate.tif"),
        "16bit.deflate.tif": by_pillow("16bit.deflate.tif"),
        "tiff_stack.tif": by_pillow("tiff_stack.tif"),
        "astigmatic_beam.tif": by_pillow("astigmatic_beam.tif")[..., 0],
        "flower_small.g.depth12.pgm": np.frombuffer(flower[-510 * 532 * 2 :], ">u2").reshape(
            1, 532, 510
        ),
    }
    for name, pixels in expected.items():
        np.testing.assert_array_equal(read_image(folder / name).pixels, pixels, name)
    assert len(expected["tiff_stack.tif"]) == 5
    image = read_image(folder / "flower_small.g.depth12.pgm")
    assert (image.pixels.max(), image.full_scale) == (4030, 4095)


def test_a_scan_file_gives_its_dark_frames_and_its_depth(tmp_path):
    with tifffile.TiffWriter(tmp_path / "scan.ome.tif", ome=True) as file:
        for name, frames in (("lit", STACK[:3] // 8), ("dark", STACK[3:] // 64)):
            metadata = {"Name": name, "axes": "TYX", "SignificantBits": 12}
            file.write(frames, photometric="minisblack", metadata=metadata)
    image = read_image(tmp_path / "scan.ome.tif")
    np.testing.assert_array_equal(image.pixels, STACK[:3] // 8)
    np.testing.assert_array_equal(image.dark, STACK[3:] // 64)
    assert image.full_scale == 4095
