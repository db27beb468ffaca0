"""A DICOM receiver, such as a hospital's archive, as a destination."""

import logging
import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydicom import Dataset
from pydicom.uid import (
    ComprehensiveSRStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    SecondaryCaptureImageStorage,
)
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from rascan.acquisition.exchange.dicom.exporting import Instance, LinkError, RefusalError
from rascan.core.errors import InputError
from rascan.core.hosts import is_loopback

_PAUSES_S = (0.0, 0.5, 2.0)
"""Before each try at one instance."""
_MOST_REFUSALS_IN_A_ROW = 10
_OUT_OF_RESOURCES = 0xA7
_TITLE = re.compile(r"[!-\[\]-~][ -\[\]-~]{0,15}")
_NO_HANDSHAKE = re.compile(r"handshake operation timed out|WRONG_VERSION|EOF|reset by peer")
_ADDRESS = re.compile(r"(.+)@(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})")


def checked_title(title: str) -> str:
    if not _TITLE.fullmatch(title.strip()):
        raise InputError(f"{title!r} is no AE title: give 1 to 16 ASCII characters, without '\\'.")
    return title.strip()


@dataclass(frozen=True)
class Address:
    title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _ADDRESS.fullmatch(text.strip())
        if not match or not 0 < int(match[4]) < 2**16:
            raise InputError(f"{text!r} is no receiver. Give AET@HOST:PORT, like PACS@pacs:104.")
        return cls(checked_title(match[1]), (match[2] or match[3]).lower(), int(match[4]))

    @property
    def is_this_computer(self) -> bool:
        return is_loopback(self.host)

    def __str__(self) -> str:
        return f"{self.title}@{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def tls_context(ca: Path | None, certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    """A context that checks the receiver's certificate and name, against `ca` or the system's."""

    def no_password() -> str:
        raise InputError(f"{key or certificate} needs a password. Give a key that has none.")

    for path in filter(None, (ca, certificate, key)):
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
    try:
        context = ssl.create_default_context(cafile=ca)
    except ssl.SSLError as error:
        raise InputError(f"{ca} holds no certificate in PEM form.") from error
    try:
        if certificate:
            context.load_cert_chain(certificate, key, no_password)
    except ssl.SSLError as error:
        raise InputError(
            f"{certificate} is no certificate in PEM form with its key in {key or 'that file'}."
        ) from error
    return context


@dataclass
class Receiver:
    """Connects when there is something to send, and again if the link breaks."""

    address: Address
    own_title: str
    timeout_s: float
    tls: ssl.SSLContext | None = None
    again: bool = False
    """Whether to send what it has been sent before."""

    def __post_init__(self) -> None:
        self._association: Association | None = None
        self._refusals = 0
        self._entity = entity = AE(checked_title(self.own_title))
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = self.timeout_s
        entity.network_timeout = None  # it limits idleness, and none of our waits
        for sop_class in (SecondaryCaptureImageStorage, ComprehensiveSRStorage):
            entity.add_requested_context(
                sop_class, [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._association and self._association.is_established:
            self._association.abort() if error[0] else self._association.release()

    @property
    def place(self) -> str:
        return str(self.address)

    def has(self, instance: Instance, is_logged: bool) -> bool:
        return is_logged and not self.again

    def put(self, instance: Instance, dataset: Dataset) -> None:
        answer = self._answer(dataset)
        if code_to_category(answer.Status) in ("Success", "Warning"):
            self._refusals = 0
            return
        _, meaning = STORAGE_SERVICE_CLASS_STATUS.get(answer.Status, ("", ""))
        said = ", ".join(filter(None, (meaning, ascii(answer.get("ErrorComment", "")).strip("'"))))
        refusal = (
            f"{self.address} refused it with status {answer.Status:04X} ({said or 'unknown'})."
        )
        self._refusals += 1
        if answer.Status >> 8 == _OUT_OF_RESOURCES or self._refusals >= _MOST_REFUSALS_IN_A_ROW:
            raise LinkError(refusal)
        raise RefusalError(refusal)

    def _answer(self, dataset: Dataset) -> Dataset:
        for pause_s in _PAUSES_S:
            time.sleep(pause_s)
            with _complaints() as complaints:
                association = self._connected()
                if association is None:
                    cause = self._cause(complaints)
                    if self._association is None:  # a wrong address will not mend itself
                        break
                    continue
            taken = {context.abstract_syntax for context in association.accepted_contexts}
            if dataset.SOPClassUID not in taken:
                raise RefusalError(f"{self.address} takes no {dataset.SOPClassUID.name}.")
            cause = f"The link to {self.address} broke, or was silent for {self.timeout_s:g} s."
            try:
                if "Status" in (answer := association.send_c_store(dataset)):
                    return answer
            except RuntimeError:  # the association has ended this very moment
                pass
            association.abort()
        raise LinkError(cause)

    def _connected(self) -> Association | None:
        if self._association and self._association.is_established:
            return self._association
        address = self.address
        try:
            association = self._entity.associate(
                address.host,
                address.port,
                ae_title=address.title,
                tls_args=(self.tls, address.host) if self.tls else None,
                evt_handlers=[(evt.EVT_CONN_OPEN, self._bound_waits)],
            )
        except (socket.gaierror, UnicodeError) as error:
            raise LinkError(f"The host {address.host} is unknown.") from error
        # pynetdicom leaves a rejection unread if the link has closed by the time that it looks.
        answer = association.acceptor.primitive or association.dul.peek_next_pdu()
        if isinstance(answer, A_ASSOCIATE) and answer.result:
            raise LinkError(
                f"{address} rejected {self.own_title}: {answer.reason_str}. "
                "Check its AE title, and that it knows this station's."
            )
        if association.rejected_contexts and not association.accepted_contexts:
            raise LinkError(f"{address} takes neither secondary captures nor structured reports.")
        if not association.is_established:
            return None
        self._association = association
        return association

    def _bound_waits(self, event: Event) -> None:
        """pynetdicom would wait for ever on a receiver that stops in the middle of a message."""
        link = event.assoc.dul.socket
        assert link is not None
        assert link.socket is not None
        link.socket.settimeout(self.timeout_s)
        link.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _cause(self, complaints: list[str]) -> str:
        for complaint in complaints:
            if cause := complaint.partition("TCP Initialisation Error: ")[2]:
                may_lack_tls = self.tls and _NO_HANDSHAKE.search(cause)
                advice = " If it has no TLS, --no-tls sends unencrypted." if may_lack_tls else ""
                return f"{self.address} cannot be reached: {cause}.{advice}"
        advice = "It may need a certificate of this station." if self.tls else "It may need TLS."
        return f"{self.address} hung up, or gave no DICOM answer in {self.timeout_s:g} s. {advice}"


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """What pynetdicom logs meanwhile, which is its only word on why a connection failed."""
    found: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            found.append(record.getMessage())

    logger, collector = logging.getLogger("pynetdicom"), Collector(logging.ERROR)
    logger.addHandler(collector)
    try:
        yield found
    finally:
        logger.removeHandler(collector)
