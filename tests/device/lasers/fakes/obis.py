"""A Coherent OBIS head, on its own or in a slot of a controller."""

import re
import time

from tests.device.lasers.fakes.base import FakeLaser

_KEYWORDS = """SOURce SYSTem COMMunicate HANDshaking PROMpt INFormation MODel SNUMber WAVelength
TYPe POWer LIMit LOW HIGH LEVel IMMediate AMPLitude AM STATe STATus INTernal EXTernal CDRH AUTostart
TEMPerature APRobe FAULt HOURs *IDN *TST"""
_SHORT = {
    spelling.upper(): short
    for word in _KEYWORDS.split()
    for short in [re.sub("[a-z]", "", word)]
    for spelling in (word, short)
}
_SWITCHES = {
    "SYST:COMM:HAND": "handshake",
    "SYST:COMM:PROM": "prompt",
    "SYST:CDRH": "cdrh",
    "SYST:AUT": "autostart",
    "SOUR:TEMP:APR": "awake",
    "SOUR:AM:STAT": "switched_on",
}


class _Refusal(Exception):
    pass


class FakeObis(FakeLaser):
    driver = "obis"
    off_command = "SOUR:AM:STAT OFF"
    slots = ()
    """Where the controller has a head; all of them share one diode. Empty: no controller."""
    numbered = True
    """False for a controller that takes no addresses, and passes everything on."""
    handshake = True
    prompt = False
    cdrh = True
    cdrh_s = 0.0
    autostart = False
    awake = True
    mode = "CWP"
    min_mw = 0.0
    faults = 0
    key_cycled = True
    status_word = None
    """A word recorded from a real controller, to give instead of our own."""
    _asked_at = 0.0

    def drive_mw(self):
        return self.setpoint_mw if self._emission() and self.mode in ("CWP", "CWC") else 0.0

    def respond(self, command):
        try:
            value = self._obey(command)
            lines = [] if value is None else [value]
            lines += ["OK"] * self.handshake
        except _Refusal as refusal:
            lines = [f"ERR{refusal}"] * self.handshake
        return "".join(f"{line}\r\n" for line in lines) + "\r\n> " * self.prompt

    def _permitted(self):
        return self.key_on and self.key_cycled and not self.interlock_open and not self.faults

    def _in_delay(self):
        return self.switched_on and self.cdrh and time.monotonic() < self._asked_at + self.cdrh_s

    def _emission(self):
        ready = self.warm and self.awake and not self._in_delay()
        return self.switched_on and self._permitted() and ready

    def _status(self, of_controller):
        bits = {
            0: self.faults,
            1: self._emission(),
            3: self.warm and not self._emission() and not self._in_delay(),
            4: self._in_delay(),
            8: not self.warm,
            10: self.mode not in ("CWP", "CWC"),
            12: self.key_on and not self.interlock_open,
        }
        if of_controller:
            bits |= {25: not self.key_on, 26: self.interlock_open or not self.key_on}
            bits |= {27: True, 30: True, 31: True}
        return self.status_word or f"{sum(1 << bit for bit, on in bits.items() if on):08X}"

    def _obey(self, command):
        parts = re.fullmatch(r"(\*?[A-Z]+)(\d*)((?::[A-Z]+)*)(\?)?(?: (\S+))?", command.upper())
        if not parts:
            raise _Refusal(-102)
        first, address, rest, query, argument = parts.groups()
        name = ":".join(_SHORT.get(word, "?") for word in (first + rest).split(":"))
        address = int(address or 0)
        if address and not (self.slots and self.numbered):
            raise _Refusal(-100)
        if address not in (0, *self.slots) and (query or address != 255):
            raise _Refusal(-241)
        of_controller = bool(self.slots) and not address
        if of_controller and self.numbered and name.startswith("SOUR"):
            raise _Refusal(-100)
        return self._query(name, of_controller) if query else self._set(name, argument)

    def _query(self, name, of_controller):
        if name in _SWITCHES:
            return "ON" if getattr(self, _SWITCHES[name]) else "OFF"
        model = "OBIS MINI-CONTROLLER" if of_controller else f"OBIS {self.wavelength_nm}LX"
        answers = {
            "*IDN": f"Coherent, Inc. - {model} - v2.0.2 - 20120416",
            "*TST": "FFFFFFFF",
            "SYST:INF:MOD": model,
            "SYST:INF:SNUM": "C0001" if of_controller else "H1234",
            "SYST:INF:WAV": f"{self.wavelength_nm}",
            "SYST:INF:TYP": "MINI" if of_controller else "DDL",
            "SYST:HOUR": "12.50",
            "SYST:STAT": self._status(of_controller),
            "SYST:FAUL": f"{self.faults | of_controller << 31:08X}",
            "SOUR:AM:SOUR": self.mode,
            "SOUR:POW:LIM:LOW": f"{self.min_mw / 1000:.5f}",
            "SOUR:POW:LIM:HIGH": f"{self.max_mw / 1000:.5f}",
            "SOUR:POW:LEV": f"{self.output_mw / 1000:.5f}",
            "SOUR:POW:LEV:IMM:AMPL": f"{self.setpoint_mw / 1000:.5f}",
        }
        if name not in answers:
            raise _Refusal(-100)
        return answers[name]

    def _set(self, name, argument):
        if argument is None:
            raise _Refusal(-109)
        if name in _SWITCHES:
            if argument not in ("ON", "OFF"):
                raise _Refusal(-220)
            if name in ("SYST:CDRH", "SYST:AUT"):
                self.safety_writes.append(name)
            if name == "SOUR:AM:STAT" and not self.switched_on:
                self._asked_at = time.monotonic()
            setattr(self, _SWITCHES[name], argument == "ON")
        elif name in ("SOUR:AM:INT", "SOUR:AM:EXT"):
            if self.switched_on:
                raise _Refusal(-221)
            self.mode = argument
        elif name == "SOUR:POW:LEV:IMM:AMPL":
            if not self.min_mw <= float(argument) * 1000 <= self.max_mw:
                raise _Refusal(-220)
            self.setpoint_mw = float(argument) * 1000
        else:
            raise _Refusal(-100)
