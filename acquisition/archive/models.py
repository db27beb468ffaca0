"""A home's own models, and which of them gives the verdicts."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from blake3 import blake3

from rascan.acquisition.archive.catalogue import Catalogue
from rascan.core.errors import InputError, NotFoundError
from rascan.core.files import make_folder

if TYPE_CHECKING:
    from rascan.classify import Model

DEMO = "demo"
_FORMAT_1_DEMO = "demo-1"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.\-]{0,63}")


class Models:
    """Only an erasure ever changes a model's file: stored verdicts name it."""

    def __init__(
        self, folder: Path, catalogue: Catalogue, choose: Callable[[str, object], None]
    ) -> None:
        self._folder, self._catalogue, self._choose = folder, catalogue, choose

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name a model: use up to 64 letters, digits, '-', '_' and '.'."
            )
        return self._folder / f"{name}.json"

    def check_free(self, name: str) -> None:
        """Refuse a name that `save` would refuse, before any time goes into training."""
        if self.path(name).exists() or name.lower() == DEMO:
            raise InputError(f"There is a model named {name!r} already. Choose another name.")

    def check_stored(self, name: str) -> None:
        """Refuse a name that no stored model has. One from the network must not be a path."""
        if name not in (DEMO, *self.names()):
            raise NotFoundError(f"There is no model {name!r}.")

    def save(self, model: "Model") -> Path:
        self.check_free(model.name)
        make_folder(self._folder)
        model.save(self.path(model.name))
        return self.path(model.name)

    def load(self, name_or_path: str | Path) -> "Model":
        return load_model(name_or_path, self._folder)

    def id_of(self, name: str) -> str:
        """What tells the model of that name from any other, under whatever name it travels."""
        from rascan.classify.model import DEMO_PATH

        path = DEMO_PATH if name == DEMO else self.path(name)
        return _id_of_file(path, path.stat().st_mtime_ns)

    def with_id(self, name: str, model_id: str | None) -> "Model | None":
        """The model that gave a verdict, if this home has it."""
        from rascan.classify.model import DEMO_PATH

        if model_id == _FORMAT_1_DEMO:
            return self.load(DEMO_PATH.with_name(f"{_FORMAT_1_DEMO}.json"))
        stored = [
            each for each in (name, *self.names()) if each == DEMO or self.path(each).exists()
        ]
        return next((self.load(each) for each in stored if self.id_of(each) == model_id), None)

    @property
    def active_name(self) -> str | None:
        name: str | None = self._catalogue.chosen("model")
        return name

    def activate(self, name_or_path: str | Path) -> "Model":
        """A model file from elsewhere is copied in first."""
        from rascan.classify.activation import check_activation

        self._check_unlocked()
        model = self.load(name_or_path)
        check_activation(model)
        stored = self.path(model.name)
        if str(name_or_path) != model.name and not (
            stored.exists() and stored.read_bytes() == Path(name_or_path).read_bytes()
        ):
            self.save(model)
        self._choose("model", model.name)
        return model

    def deactivate(self) -> None:
        self._check_unlocked()
        self._choose("model", None)

    def _check_unlocked(self) -> None:
        """Scores are worked out on request, so another model would change a locked result."""
        if self._catalogue.lock():
            raise InputError(
                "The study is locked, and another model would change its results. To try one, give "
                "--model to `rascan study compare` or `rascan report`. To change it, an "
                "investigator first runs `rascan study unlock`."
            )


def model_id(content: bytes) -> str:
    """A hash of a model file's values, which leaves out its name."""
    try:
        fields = {k: v for k, v in json.loads(content).items() if k not in ("name", "checksum")}
    except (ValueError, AttributeError):
        return blake3(content).hexdigest(8)
    return blake3(json.dumps(fields, sort_keys=True).encode()).hexdigest(8)


def id_of_released_model(name: str, content: bytes | None) -> str | None:
    """The id of the model that a verdict of format 1 names, given that model's file."""
    if name == DEMO:
        return _FORMAT_1_DEMO
    return model_id(content) if content else None


@lru_cache(maxsize=64)
def _id_of_file(path: Path, modified_ns: int) -> str:
    return model_id(path.read_bytes())


def load_model(name_or_path: str | Path, folder: Path) -> "Model":
    """The model named by `demo`, by a name in `folder`, or by the path of a model file."""
    from rascan.classify import demo_model

    name = str(name_or_path)
    if name.lower() == DEMO:
        return demo_model()
    stored = [folder / f"{name}.json"] if _NAME.fullmatch(name) else []
    for path in (*stored, Path(name)):
        if path.is_file():
            return _load(path.absolute(), path.stat().st_mtime_ns)
    raise NotFoundError(f"There is no model {name!r}. `rascan model list` shows the names.")


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> "Model":
    from rascan.classify import Model

    return Model.load(path)
