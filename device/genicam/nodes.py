"""A camera's GenApi nodes, any of which may be missing, locked, stepped or deaf to writes."""

import math
from typing import Any

from genicam import genapi, gentl

from rascan.core.errors import DeviceError
from rascan.device.genicam.messages import Setting

VENDOR_ERRORS = (genapi.GenericException, gentl.GenericException)


class Nodes:
    def __init__(self, node_map: Any) -> None:
        self._map = node_map

    def find(self, name: str) -> Any:
        """The node, or None if this camera lacks it."""
        return getattr(self._map, name) if self._map.has_node(name) else None

    def get(self, name: str) -> Any:
        """The node, or None if it is missing or does not apply at present."""
        node = self.find(name)
        return node if node is not None and genapi.is_available(node) else None

    def first(self, *names: str) -> str | None:
        return next((name for name in names if self.is_readable(name)), None)

    def is_readable(self, name: str) -> bool:
        return (node := self.get(name)) is not None and genapi.is_readable(node)

    def is_writable(self, name: str) -> bool:
        return (node := self.get(name)) is not None and genapi.is_writable(node)

    def is_integer(self, name: str) -> bool:
        return isinstance(self.get(name), genapi.IInteger)

    def choices(self, name: str) -> tuple[str, ...]:
        node = self.get(name)
        return tuple(node.symbolics) if isinstance(node, genapi.IEnumeration) else ()

    def read(self, name: str) -> Any:
        """From the camera itself: GenApi's cache would repeat whatever was last written."""
        return self.get(name).get_value(False, True)

    def ping(self) -> None:
        self.read("Width")

    def answers(self) -> bool:
        try:
            self.ping()
        except (*VENDOR_ERRORS, AttributeError):
            return False
        return True

    def put(self, name: str, value: Setting) -> None:
        """Make a node hold this value, or fail. Nothing happens if the camera has no such thing."""
        if not self.is_readable(name):
            return
        node = self.get(name)
        if isinstance(node, genapi.IEnumeration):
            # What one maker has as a switch, another has as a choice.
            value = "Off" if value is False else value
            if value not in node.symbolics:
                return
        if _same(self.read(name), value):
            return
        if self.is_writable(name):
            node.value = value
        if not _same(actual := self.read(name), value):
            raise _refusal(name, value, actual)

    def put_nearest(self, name: str, value: float, slack: float = 0.0) -> None:
        """Write the nearest number in range and on a step; it must read back within `slack`."""
        if not self.is_writable(name):
            return
        node = self.get(name)
        value = min(max(value, node.min), node.max)
        if self.is_integer(name) or node.has_inc():
            most_steps = math.floor((node.max - node.min) / node.inc)
            value = node.min + min(round((value - node.min) / node.inc), most_steps) * node.inc
        node.value = value
        if abs((actual := self.read(name)) - value) > slack:
            raise _refusal(name, value, actual)


def _same(actual: Setting, wanted: Setting) -> bool:
    if isinstance(actual, float) and not isinstance(wanted, str):
        return math.isclose(actual, wanted, rel_tol=1e-3)  # Often stored as fixed point.
    return actual == wanted


def _refusal(name: str, wanted: Setting, actual: Setting) -> DeviceError:
    return DeviceError(
        f"The camera's {name} stays at {actual} when set to {wanted}. "
        "Load its factory settings in its maker's viewer, and try again."
    )
