"""Both generations of the Cobolt 06-01."""

from tests.device.lasers.fakes.base import FakeLaser

_ILLEGAL = "Syntax error: illegal command"


class FakeCobolt(FakeLaser):
    driver = "cobolt"
    off_command = "l0"
    model = "0785-06-01-0100-100"
    autostart = True
    key_box = False
    """With one, every start waits for `turn_key`."""
    unknown = ()
    """Commands that this firmware does not have."""
    mode = "cp"
    paused = False
    awaiting_key = False
    fault = 0
    modulation_mw = 60.0

    def drive_mw(self):
        held = self.paused or self.awaiting_key or self.interlock_open or not self.warm
        # Without autostart, the key is not looked at.
        if not self.switched_on or held or (self.autostart and not self.key_on):
            return 0.0
        return {"cp": self.setpoint_mw, "ci": self.max_mw, "em": self.modulation_mw}[self.mode]

    def turn_key(self):
        self.awaiting_key = False

    def open_interlock(self):
        self.interlock_open, self.switched_on, self.fault = True, False, 3

    def respond(self, command):
        name, _, argument = command.lower().partition(" ")
        if name in self.unknown:
            return f"{_ILLEGAL}\r\n"
        answer = self.queries().get(command.lower()) or self.obey(name, argument) or "OK"
        return f"{answer}\r\n"

    def queries(self):
        return {
            "?": "OK",
            "glm?": self.model,
            "gsn?": "20123",
            "sn?": "20123",
            "l?": f"{self.switched_on:d}",
            "@cobas?": f"{self.autostart:d}",
            "@cobasks?": f"{self.key_on:d}",
            "ilk?": f"{self.interlock_open:d}",
            "f?": f"{self.fault}",
            "gom?": self._operating_mode(),
            "p?": f"{self.setpoint_mw / 1000:.4f}",
            "pa?": f"{self.output_mw / 1000:.4f}",
            "gmlp?": f"{self.max_mw:.6f}",
        }

    def obey(self, name, argument):
        match name:
            case "l0" | "@cob0":
                self.switched_on = self.awaiting_key = False
            case "l1" if self.autostart:
                return "Syntax error: not allowed in autostart mode."
            case "l1" | "@cob1":
                self.switched_on = not self.fault
                self.awaiting_key = self.switched_on and self.key_box and name == "@cob1"
            case "l0r" | "l1r":
                self.paused = name == "l0r"
            case "cf":
                self.fault = 3 if self.interlock_open else 0
            case "cp" | "ci" | "em":
                self.mode = name
            case "p":
                return self.set_power(round(float(argument), 4) * 1000)
            case "slmp":
                self.modulation_mw = float(argument)
            case "sdmes" | "sames":
                pass
            case "@cobas" | "@cobasky":
                self.safety_writes.append(name)
                self.autostart = argument == "1" if name == "@cobas" else self.autostart
            case _:
                return _ILLEGAL
        return None

    def set_power(self, power_mw):
        if not 0 <= power_mw <= self.max_mw:
            return "Syntax error: Value is out of range."
        self.setpoint_mw = power_mw
        return None

    def _operating_mode(self):
        if self.fault or not self.switched_on:
            return "5" if self.fault else "0"
        if self.awaiting_key or (self.autostart and not self.key_on):
            return "1"
        if "-06-91-" in self.model:
            return "4" if self.warm else "3"
        return "4" if self.mode == "em" else "2"


class FakeNewCobolt(FakeCobolt):
    model = "0785-06-01-0100-1100"
    unknown = ("p", "p?", "pa?", "gmlp?", "gom?", "ilk?", "f?", "@cobas?", "cp", "em", "l0r", "l1r")
    state_trails = False
    """`STATe?` goes on saying on after `l0`."""

    def queries(self):
        state = {"0": "AutostartLaserOff", "1": "AutostartWaitingForKeyOn", "5": "Fault"}.get(
            self._operating_mode(), "AutostartLaserOn" if self.warm else "AutostartWarmup"
        )
        return super().queries() | {
            "laser:cp:power:setpoint?": f"{self.setpoint_mw:.3f}",
            "laser:cp:power:setpoint? max": f"{self.max_mw:.3f}",
            "laser:power:setpoint:max?": f"{self.max_mw:.3f}",
            "laser:power?": f"{self.output_mw:.3f}",
            "laser:power:reading?": f"{self.output_mw:.3f}",
            "state?": "AutostartLaserOn" if self.state_trails else state,
            "interlock?": f"{not self.interlock_open:d}",
            "fault:state?": f"{bool(self.fault):d}",
            "fault?": {0: "None", 1: "Overtemperature", 3: "InterlockOpen"}[self.fault],
            "autostart:enabled?": f"{self.autostart:d}",
        }

    def obey(self, name, argument):
        match name:
            case "laser:cp:power:setpoint":
                return self.set_power(float(argument))
            case "laser:paused":
                self.paused = argument == "1"
            case "laser:runmode":
                self.mode = {"constantpower": "cp", "constantcurrent": "ci"}[argument]
            case "autostart:enabled":
                self.safety_writes.append(name)
            case _:
                return super().obey(name, argument)
        return None
