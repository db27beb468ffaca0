import ast
import gc
import struct
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor, wait

import cv2
import matplotlib
import numpy as np
import PIL.Image
import PIL.ImageOps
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


def shuffled_palette(path, grey):
    levels = np.random.default_rng(1).permutation(256).astype(np.uint8)
    picture = PIL.Image.fromarray(np.argsort(levels).astype(np.uint8)[grey])
    picture.putpalette(levels.repeat(3).tobytes())
    picture.save(path)


def animated(path, frames):
    first, *others = map(PIL.Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others)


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
    "imagej.tif": (tiff(imagej=True, metadata={"axes": "ZYX"}), STACK),
    "times.ome.tif": (tiff(ome=True, metadata={"axes": "TYX"}), STACK),
    "palette.tif": (shuffled_palette, GREY8),
    "shuffled.png": (shuffled_palette, GREY8),
    "palette.bmp": (shuffled_palette, GREY8),
    "animated.png": (animated, (STACK >> 4).astype(np.uint8)),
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


def png(width, height, depth=8, rows=b"", **ancillary):
    header = struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, 0)
    chunks = {"IHDR": header, **ancillary, "IDAT": zlib.compress(rows), "IEND": b""}
    named = [name.encode() + data for name, data in chunks.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in named
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"subject,joint\n", "is not a TIFF"),
        (png(60_000, 60_000), "too large: 60000x60000"),
        (b"P5 100000 100000 255\n", "too large"),
        (b"P5 0 0 255\n", "damaged"),
        (b"P5 2 2 0\n\0\0\0\0", "damaged"),
        (b"P5 2 2 100\n\0\0\0\xff", "damaged"),
        (b"BM" + struct.pack("<I4xIIiiHH24x", 54, 54, 40, 50_000, -50_000, 1, 24), "too large"),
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


def test_a_scan_file_is_never_rescaled(tmp_path):
    metadata = {"Name": "lit", "axes": "TYX", "SignificantBits": 12}
    tifffile.imwrite(tmp_path / "scan.ome.tif", STACK << 4, metadata=metadata)
    np.testing.assert_array_equal(read_image(tmp_path / "scan.ome.tif").pixels, STACK << 4)


STRETCHES = {
    "not at all": lambda counts, bits: counts,
    "shifted": lambda counts, bits: counts << 16 - bits,
    "scaled": lambda counts, bits: np.rint(counts * (65535 / (2**bits - 1))),
    "repeated": lambda counts, bits: counts << 16 - bits | counts >> 2 * bits - 16,
}


@pytest.mark.parametrize("stretch", STRETCHES)
@pytest.mark.parametrize(("bits", "top"), [(9, 511), (10, 600), (12, 40), (14, 9000), (15, 99)])
def test_significant_bits_give_the_sensors_counts(stretch, bits, top, tmp_path):
    counts = GREY12 * np.int64(top) // 4095
    stored = STRETCHES[stretch](counts, bits).astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for row in stored)
    (tmp_path / "a.png").write_bytes(png(30, 20, 16, rows, sBIT=bytes([bits])))
    tifffile.imwrite(tmp_path / "a.ome.tif", stored, metadata={"SignificantBits": bits})
    for name in ("a.png", "a.ome.tif"):
        image = read_image(tmp_path / name)
        np.testing.assert_array_equal(image.pixels[0], counts)
        assert image.full_scale == 2**bits - 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_an_image_is_turned_as_a_viewer_turns_it(orientation, suffix, tmp_path):
    picture, path = PIL.Image.fromarray(GREY8), tmp_path / f"a.{suffix}"
    picture.save(path)
    shown = PIL.Image.fromarray(read_image(path).pixels[0])
    shown.getexif()[274] = orientation
    picture.save(path, exif=shown.getexif())
    np.testing.assert_array_equal(read_image(path).pixels[0], PIL.ImageOps.exif_transpose(shown))


@pytest.mark.parametrize(
    ("counts", "black", "options"),
    [(GREY8, 255, {}), (GREY12, 65535, {}), (GREY12, 4095, {"extratags": [(281, "H", 1, 4095)]})],
)
def test_white_is_zero_is_inverted(counts, black, options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", black - counts, photometric="miniswhite", **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels[0], counts)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("layout", ["first", "unflagged", "last", "between", "above", "below"])
def test_previews_are_passed_over(layout, metadata, tmp_path):
    preview = (GREY8[::2, ::2], {"subfiletype": int(layout != "unflagged")})
    full, nested = (GREY12, {}), {"subifds": 1}
    pages = {
        "last": [full, preview],
        "between": [full, preview, full, preview],
        "above": [(preview[0], preview[1] | nested), full],
        "below": [(GREY12, nested), preview],
    }.get(layout, [preview, full])
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for pixels, options in pages:
            file.write(pixels, metadata=metadata, **options)
    expected = [GREY12] * (1 + (layout == "between"))
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, expected)


def positions(path, frames):
    with tifffile.TiffWriter(path, ome=True) as file:
        for frame in frames:
            file.write(frame)


@pytest.mark.parametrize(
    ("write", "pixels", "words"),
    [
        (tiff(imagej=True, metadata={"axes": "CYX"}), STACK, "5 channels"),
        (tiff(ome=True, metadata={"axes": "TCYX"}), STACK[:4].reshape(2, 2, 20, 30), "2 channels"),
        (tiff(imagej=True, metadata={"axes": "TZYX"}), STACK[:4].reshape(2, 2, 20, 30), "2 stacks"),
        (tiff(photometric="minisblack", planarconfig="separate"), STACK[:2], "2 channels"),
        (positions, STACK, "5 stage positions"),
        (tiff(photometric="separated"), np.dstack([GREY8] * 4), "colours as SEPARATED"),
    ],
)
def test_what_is_no_burst_is_refused_as_what_it_is(write, pixels, words, tmp_path):
    write(tmp_path / "a.tif", pixels)
    with pytest.raises(InputError, match=words):
        read_image(tmp_path / "a.tif")


def glow():
    y, x = np.ogrid[:120, :160]
    return np.exp(-(((x - 70) / 28) ** 2) - ((y - 60) / 22) ** 2)


@pytest.mark.parametrize("colours", ["jet", "viridis", "hot", "inferno", "turbo", "magma"])
@pytest.mark.parametrize("name", ["rgb.png", "palette.png", "palette.tif", "a.jpg", "resized.bmp"])
def test_false_colour_is_refused_as_that(colours, name, tmp_path):
    levels = np.random.default_rng(0).poisson(10 + 2500 * glow()) / 2700
    picture = PIL.Image.fromarray(matplotlib.colormaps[colours](levels, bytes=True)[..., :3])
    picture = picture.quantize() if "palette" in name else picture
    (picture.resize((250, 190)) if "resized" in name else picture).save(tmp_path / name)
    with pytest.raises(InputError, match="false-colour"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("ambient", [(2, 2, 2), (10, 20, 45)])
@pytest.mark.parametrize("laser", [(200, 30, 12), (200, 90, 60), (40, 5, 2), (20, 200, 60)])
def test_a_colour_camera_is_not_taken_for_false_colour(laser, ambient, suffix, tmp_path):
    light = np.random.default_rng(0).poisson(8 * (ambient + glow()[..., None] * laser)) / 8
    pillow(path := tmp_path / f"a.{suffix}", light.clip(0, 255).astype(np.uint8))
    assert "A colour image" in read_image(path).notes[0]


def test_a_numpy_file_is_read_though_another_thread_cuts_into_its_header(tmp_path):
    np.save(path := tmp_path / "frame.npy", GREY12)
    reader, others, thresholds = threading.current_thread(), [], gc.get_threshold()

    def cut_in(phase, _):  # as happens when a collection closes a file
        is_reader = phase == "start" and threading.current_thread() is reader
        if is_reader and sys._getframe(1).f_code is ast.parse.__code__:
            others.append(pool.submit(read_image, path))
            wait(others, timeout=0.005)

    with ThreadPoolExecutor(1) as pool:
        gc.callbacks.append(cut_in)
        gc.set_threshold(1, 10**6, 10**6)
        try:
            image = read_image(path)
        finally:
            gc.callbacks.pop()
            gc.set_threshold(*thresholds)
    for each in (image, *(other.result() for other in others)):
        assert (each.pixels == GREY12).all()
