"""Where an export came from."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

from rascan.acquisition.archive import Archive
from rascan.acquisition.archive.models import DEMO


@dataclass(frozen=True)
class Source:
    """Where an export came from. Its fields are the last columns of every table."""

    rascan_version: str
    active_model: str | None
    active_model_id: str | None
    fingerprint: str | None
    """The lock's. None while the study is not locked."""

    @classmethod
    def of(cls, archive: Archive) -> Self:
        name = archive.models.active_name
        is_there = name and (name == DEMO or archive.models.path(name).exists())
        model_id = archive.models.id_of(name) if name and is_there else None
        return cls(version("rascan"), name, model_id, archive.view.lock())

    @property
    def model_line(self) -> str:
        model = "none, so only simulated scans are judged, by demo"
        if self.active_model:
            model = f"{self.active_model} ({self.active_model_id or 'its file is missing'})"
        return f"Active model: {model}."

    @property
    def lines(self) -> list[str]:
        return [
            f"Exported by rascan {self.rascan_version}, for research only.",
            self.model_line,
            f"Fingerprint: {self.fingerprint}" if self.fingerprint else "The study is not locked.",
        ]
