"""A Toptica iBeam smart, as it is after power-up: echoing, and prompting with no line end."""

from tests.device.lasers.fakes.base import FakeLaser

_WORDS = """echo prompt talk usual quiet show serial satellite system status laser level on off
enable disable channel power micro temperature current clip ext version set save data reset"""
_ERROR = "%SYS-E-00025, parameter error"


class FakeIBeam(FakeLaser):
    driver = "ibeam"
    off_command = "laser off"
    echo = True
    prompt = True
    quiet = False
    gated = False
    hidden_cw_mw = None
    """If set, the laser is in the mode where channels count for nothing."""
    one_behind = False
    """Each command gets the reply to the one before."""
    levels_mw = None
    enabled = None
    clip = "GOOD"
    _withheld = ""

    def __init__(self, folder, **state):
        super().__init__(folder, **state)
        self.levels_mw = self.levels_mw or {1: 25.0, 2: self.setpoint_mw}
        self.enabled = {1} if self.enabled is None else self.enabled

    def drive_mw(self):
        permitted = self.key_on and self.warm and not self.interlock_open and not self.gated
        if not (self.switched_on and permitted):
            return 0.0
        return self.hidden_cw_mw or sum(self.levels_mw[channel] for channel in self.enabled)

    def respond(self, command):
        echoed = command * self.echo
        words = [
            next((word for word in _WORDS.split() if word.startswith(typed)), typed)
            for typed in command.lower().split()
        ]
        lines = self._obey(words) or []
        ending = "CMD> " if self.prompt else "" if self.quiet else "[OK]\r\n"
        reply = echoed + "".join(f"{line}\r\n" for line in ["", *lines]) + ending
        if self.one_behind:
            reply, self._withheld = self._withheld, reply
        return reply

    def _obey(self, words):
        match words:
            case []:
                pass
            case ["echo" | "prompt" as name, "on" | "off" as value]:
                setattr(self, name, value == "on")
            case ["talk", "usual" | "quiet" as level]:
                self.quiet = level == "quiet"
            case ["laser", "on" | "off" as value]:
                self.switched_on = value == "on"
            case ["enable" | "disable" as verb, "ext"]:
                self.gated = verb == "enable"
            case ["disable", "0"]:
                self.enabled = set()
            case ["enable", n] if int(n) in self.levels_mw:
                self.enabled |= {int(n)}
            case ["disable", n] if int(n) in self.levels_mw:
                self.enabled -= {int(n)}
            case ["channel", n, "power", value, *unit] if int(n) in self.levels_mw:
                power_mw = float(value) / (1000 if unit == ["micro"] else 1)
                if not 0 <= power_mw <= self.max_mw:
                    return [_ERROR]
                self.levels_mw[int(n)] = self.setpoint_mw = power_mw
            case ["set", "power", value] if self.hidden_cw_mw:
                self.hidden_cw_mw = float(value)
            case ["save", "data"] | ["reset", "system"]:
                self.safety_writes.append(" ".join(words))
            case _:
                return self._query(words)
        return None

    def _query(self, words):
        match words:
            case ["show", "serial"] | ["serial"]:
                return [] if self.quiet else [f"SN: iBEAM-SMART-{self.wavelength_nm}-S-G1-15601"]
            case ["version"]:
                return ["iBPs-001A01-05"]
            case ["status", "laser"]:
                return ["ON" if self.switched_on else "OFF"]
            case ["status", "channel", n]:
                return ["ON" if int(n) in self.enabled else "OFF"]
            case ["status", "clip"]:
                return [self.clip]
            case ["show", "power"]:
                return [f"PIC  = {max(self.output_mw * 1000, 1):06.0f} uW  "]
            case ["show", "level", "power"]:
                return [
                    f"CH{n}, PWR: {mw:.3f} mW" if mw >= 1 else f"CH{n}, PWR: {mw * 1000:.0f} uW"
                    for n, mw in self.levels_mw.items()
                ]
            case ["show", "satellite"]:
                return [
                    "%SYS-I-077, satellite",
                    "",
                    f" Pmax: {self.max_mw:.0f} mW",
                    " Imax: 210 mA",
                ]
            case ["show", "temperature", *_]:
                return ["TEMP = 025.0 C"]
        return [_ERROR]
