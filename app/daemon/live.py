"""The preview, whose laser is lit only while somebody is there to watch it."""

import time
from functools import partial
from itertools import count

from rascan.acquisition.requests import JointRequest
from rascan.acquisition.station import Station
from rascan.acquisition.station.preview import PreviewFrame
from rascan.acquisition.station.turns import Job
from rascan.core.errors import InputError
from rascan.daemon.broadcast import Broadcast
from rascan.reports.blind_pictures import blind_live_picture
from rascan.reports.pictures import live_picture

IDLE_S = 60.0


class Live:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._job: Job | None = None
        self._acted_at_s = 0.0
        self._numbers = count(1)
        self.frames = Broadcast(self._check_attended)

    def arm(self, request: JointRequest) -> int:
        """Start a preview, and return the number by which a viewer tells it from a later one."""
        if not self.frames.viewers:
            raise InputError("Nobody would see the preview. Open /api/preview/frames first.")
        self.note_action()
        number = next(self._numbers)
        self._job = self._station.preview(request, partial(self._show, number))
        return number

    def note_action(self) -> None:
        self._acted_at_s = time.monotonic()

    def disarm(self, why: str | None = None) -> None:
        if (job := self._job) and not (job.stop.is_set() or job.done.is_set()):
            self._station.preview_ended = why
            job.stop.set()

    def _show(self, number: int, live: PreviewFrame) -> None:
        self._check_attended()
        picture = blind_live_picture if self._station.archive.view.is_blinded else live_picture
        self.frames.publish("frame", picture(live) | {"preview": number})

    def _check_attended(self) -> None:
        if not self.frames.viewers:
            self.disarm("The laser was switched off, because the last viewer left.")
        elif time.monotonic() - self._acted_at_s > IDLE_S:
            self.disarm("The laser was switched off, because nobody had acted for a minute.")
