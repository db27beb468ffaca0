"""One producer and one camera, opened once through harvesters.

A process never calls `update` twice, nor makes a second `Harvester`: either would break the open
connection, and leave node maps that crash when touched. Connecting again takes a new process.
"""

import logging
import logging.handlers
import math
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from genicam import gentl
from harvesters.core import Harvester, ParameterKey, ParameterSet

from rascan.core.errors import BusyError, DeviceError
from rascan.core.frame import Pixels
from rascan.device.camera import CameraInfo
from rascan.device.genicam import controls, linear
from rascan.device.genicam.messages import (
    BLACK_LEVELS,
    FACTORY_SET,
    REFUSED_PACKET_SIZE,
    SENSOR,
    STANDARD_PACKET_BYTES,
    FoundCamera,
    Readback,
    Setting,
)
from rascan.device.genicam.nodes import Nodes
from rascan.device.genicam.pixel_formats import FORMATS, SPARE_BYTES, PixelFormat
from rascan.device.genicam.stream import Layout, NoFrameError, Stream, WrongFormatError

FIRST_EXPOSURE_MS = 10.0

_IN_USE = (gentl.AccessDeniedException, gentl.ResourceInUseException, gentl.BusyException)


class Producer:
    """A loaded `.cti` file, and the cameras that it lists."""

    def __init__(self, path: Path) -> None:
        # A producer that does not start is only logged by harvesters, and has no cameras.
        log = logging.getLogger("producer")
        complaints = logging.handlers.BufferingHandler(capacity=1000)
        log.addHandler(complaints)
        self._harvester = Harvester(config=ParameterSet({ParameterKey.LOGGER: log}))
        try:
            self._harvester.add_file(str(path), check_existence=True, check_validity=True)
        except OSError as error:
            raise DeviceError(f"The GenTL producer cannot be loaded: {error}.") from None
        self._harvester.update()
        log.removeHandler(complaints)
        listed = [device.property_dict for device in self._harvester.device_info_list]
        if not listed and complaints.buffer:
            cause = " ".join(complaints.buffer[0].getMessage().split())
            raise DeviceError(f"The GenTL producer {path} does not start: {cause}")
        self._listed = [
            FoundCamera(
                path,
                vendor=facts["vendor"] or "",
                model=facts["model"] or "camera",
                serial=(facts["serial_number"] or facts["id_"]).strip(),
            )
            for facts in listed
        ]

    @property
    def cameras(self) -> list[FoundCamera]:
        """Each once, though it may be reached through two interfaces."""
        return list(dict.fromkeys(self._listed))

    def open(self, serial: str, patience_s: float) -> "Connection":
        index = [camera.serial for camera in self._listed].index(serial)
        found = self._listed[index]
        config = ParameterSet({ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False})
        try:
            acquirer = self._harvester.create(index, config=config)
        except _IN_USE:
            raise BusyError(
                f"The camera {found} is in use by another program. Close that, and try again."
            ) from None
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # `create` installs its own handler.
        if (count := len(acquirer.data_streams)) != 1:
            raise DeviceError(f"The camera {found} has {count} image streams; rascan needs one.")
        return Connection(acquirer, found, patience_s)

    def close(self) -> None:
        self._harvester.reset()


class Connection:
    """An open camera: its nodes and its stream."""

    def __init__(self, acquirer: Any, found: FoundCamera, patience_s: float) -> None:
        self._found = found
        self.nodes = Nodes(acquirer.remote_device.node_map)
        self.stream = Stream(acquirer, self.nodes, patience_s)
        self._settings: dict[str, Setting] = {}
        self._full_scale = 0

    def prepare(self, format_name: str | None, earlier: Readback | None = None) -> Readback:
        """Make the camera linear, in the first format that a trial frame really comes in.

        `earlier` is its state before the last connection was lost.
        """
        linear.stop_streaming(self.nodes)
        is_loaded = linear.load_factory_set(self.nodes)
        self._settings[FACTORY_SET] = "loaded" if is_loaded else "not loaded"
        self._settings[SENSOR] = "colour" if controls.is_colour(self.nodes) else "monochrome"
        controls.switch_triggers_off(self.nodes)
        linear.offer_linear(self.nodes)  # Binning and the like decide which formats are offered.
        *preferred, last = formats = self._formats(format_name)
        for pixel_format in preferred:
            with suppress(WrongFormatError):
                trial = self._try_format(pixel_format)
                # Low bits in use and no limit stated: these may be 12 bits at the bottom of 16.
                if pixel_format.depth_bits == 16 and self._full_scale > 65000 and (trial & 3).any():
                    self._prefer_if_same_counts(formats[1], pixel_format, trial)
                break
        else:
            self._try_format(last)
        if earlier:
            for name in BLACK_LEVELS:
                if name in earlier.settings:
                    self.nodes.put(name, earlier.settings[name])
            if earlier.info.full_scale.bit_length() == self._full_scale.bit_length():
                self._full_scale = earlier.info.full_scale  # One trial frame may have been blank.
        return self._read_back()

    def expose(self, exposure_ms: float, gain_db: float) -> Readback:
        self.stream.stop()
        self._exposure.set(exposure_ms, gain_db)
        return self._read_back()

    def close(self) -> None:
        self.stream.stop()
        self.nodes.put("TriggerMode", "Off")  # Or the maker's viewer would show nothing.

    def _formats(self, name: str | None) -> list[PixelFormat]:
        offered = self.nodes.choices("PixelFormat")
        usable = [FORMATS[known] for known in FORMATS if known in offered and name in (None, known)]
        if not usable:
            lacks = name or "a monochrome pixel format that rascan reads"
            message = f"The camera lacks {lacks}. It has {', '.join(offered) or 'none'}."
            if self._settings[SENSOR] == "colour":
                message = f"This is a colour camera; rascan needs a monochrome one. {message}"
            raise DeviceError(message)
        return usable

    def _prefer_if_same_counts(self, other: PixelFormat, deep: PixelFormat, trial: Pixels) -> None:
        """Change to the shallower format if it holds the same counts: its full scale is certain."""
        with suppress(WrongFormatError):
            if other.depth_bits > 8 and self._try_format(other).mean() > trial.mean() / 2:
                return
        self._try_format(deep)

    def _try_format(self, pixel_format: PixelFormat) -> Pixels:
        """Set the camera up in this format, and return a trial frame."""
        nodes = self.nodes
        nodes.put("TriggerMode", "Off")  # A trigger hides or locks the frame rate's nodes.
        nodes.put("PixelFormat", pixel_format.name)
        self._settings |= linear.make_linear(nodes)
        nodes.offer("pgrPixelBigEndian", False)
        height_px, width_px = controls.use_whole_sensor(nodes, pixel_format)
        is_big_endian = pixel_format.name == "Mono16" and bool(nodes.value("pgrPixelBigEndian"))
        own_code = nodes.get("PixelFormat").get_int_value()
        self.stream.layout = Layout(pixel_format, own_code, height_px, width_px, is_big_endian)
        self.stream.is_triggered = self._try_trigger()
        self._exposure = controls.Exposure(nodes)
        self._exposure.set(FIRST_EXPOSURE_MS, gain_db=0.0)
        self.stream.exposure_s = self._exposure.time_ms / 1e3
        try:
            trial = self._trial_frame(self.stream.layout)
        except NoFrameError:
            packet_bytes = int(nodes.value("GevSCPSPacketSize") or 0)
            if packet_bytes <= STANDARD_PACKET_BYTES:
                raise
            # Packets above the link's MTU never arrive.
            self._settings[REFUSED_PACKET_SIZE] = packet_bytes
            step = nodes.get("GevSCPSPacketSize").inc
            nodes.put_nearest("GevSCPSPacketSize", STANDARD_PACKET_BYTES - (step - 1) / 2, step)
            trial = self._trial_frame(self.stream.layout)
        if trial.max() >= 1 << pixel_format.depth_bits:
            raise WrongFormatError(f"The camera sends values too large for {pixel_format.name}.")
        self._full_scale = controls.full_scale(nodes, pixel_format, trial)
        return trial

    def _try_trigger(self) -> bool:
        """Use the software trigger, unless it costs the linear state, as by a global reset."""
        if not controls.use_software_trigger(self.nodes):
            return False
        try:
            self._settings |= linear.make_linear(self.nodes)
        except DeviceError:
            self.nodes.put("TriggerMode", "Off")
            self._settings |= linear.make_linear(self.nodes)
            return False
        return True

    def _trial_frame(self, layout: Layout) -> Pixels:
        pixel_format, shape = layout.pixel_format, (layout.height_px, layout.width_px)
        data = np.zeros(pixel_format.bytes_for(math.prod(shape)) + SPARE_BYTES, np.uint8)
        try:
            self.stream.grab(data)
        finally:
            self.stream.stop()
        return pixel_format.decode(data, *shape)

    def _read_back(self) -> Readback:
        layout, exposure_ms = self.stream.layout, self._exposure.time_ms
        assert layout is not None
        self.stream.exposure_s = exposure_ms / 1e3
        info = CameraInfo(
            self._found.model,
            self._found.serial,
            layout.width_px,
            layout.height_px,
            layout.pixel_format.name,
            self._full_scale,
            *self._exposure.range_ms,
        )
        settings = self._settings | self.nodes.values(controls.RECORDED)
        return Readback(info, exposure_ms, self._exposure.gain_db, settings)
