"""Routes for withdrawal, erasure, the study's lock and its audit trail."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from rascan.acquisition.archive.erasing import Erasure
from rascan.acquisition.fields import Name, Reason, name_key
from rascan.acquisition.requests import Request
from rascan.acquisition.study import audit, lock
from rascan.acquisition.study.withdrawal import OUT_OF_REACH, PlannedErasure, withdraw
from rascan.core.errors import InputError
from rascan.core.plain import plain
from rascan.daemon.schemas import SubjectAnswer
from rascan.daemon.service import Service


class WithdrawalRequest(Request):
    subject: Name
    reason: Reason
    by: Name | None = None
    undo: bool = False
    """Take back a withdrawal that was entered by mistake."""


class ErasureRequest(Request):
    subject: Name
    confirm: str
    """The pseudonym once more, since an erasure cannot be undone."""
    reason: Reason
    by: Name | None = None


class LockRequest(Request):
    reason: Reason | None = None
    by: Name | None = None


class UnlockRequest(Request):
    reason: Reason
    by: Name | None = None


@dataclass(frozen=True)
class ErasureAnswer:
    extent: Erasure
    in_words: list[str]
    out_of_reach: str = OUT_OF_REACH


@dataclass(frozen=True)
class LockAnswer:
    lock: lock.Lock | None


def consent_routes(service: Service) -> APIRouter:
    router, archive = APIRouter(tags=["study"]), service.archive

    @router.post("/withdrawals", response_model=SubjectAnswer)
    def record_withdrawal(request: WithdrawalRequest) -> Any:
        """Record a withdrawal. The subject takes no new scans, and their data is marked."""
        subject, reason = request.subject, request.reason
        return plain(withdraw(archive, subject, reason, request.by, undo=request.undo))

    @router.get("/erasure")
    def plan_erasure(subject: Name) -> ErasureAnswer:
        """What erasing the subject would take. Nothing changes."""
        extent = PlannedErasure(archive, subject).extent
        return ErasureAnswer(extent, extent.in_words())

    @router.post("/erasure")
    def erase(request: ErasureRequest) -> ErasureAnswer:
        """Erase the subject's frames, values, notes and pseudonym from the home, for good."""
        if not request.confirm.strip() or name_key(request.confirm) != name_key(request.subject):
            raise InputError(f"Nothing was erased. To confirm, type {request.subject}.")
        extent = PlannedErasure(archive, request.subject).carry_out(request.reason, request.by)
        return ErasureAnswer(extent, extent.in_words())

    @router.get("/lock")
    def get_lock() -> LockAnswer:
        return LockAnswer(lock.current_lock(archive))

    @router.get("/lock/open-items")
    def list_open_items() -> lock.OpenItems:
        """The open conflicts and missing grades, which a lock would leave as they are."""
        return lock.open_items(archive)

    @router.post("/lock")
    def lock_study(request: LockRequest) -> LockAnswer:
        """Refuse further changes to the records, and give their fingerprint."""
        return LockAnswer(lock.lock(archive, request.reason, request.by))

    @router.post("/unlock", status_code=204)
    def unlock_study(request: UnlockRequest) -> None:
        """Unlock the study. In a home with users, the token must name an investigator in `by`."""
        lock.unlock(archive, request.reason, request.by)

    @router.get("/audit", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    def export_audit(subject: Name | None = None) -> Response:
        """The audit trail, as `rascan export audit` writes it."""
        from rascan.core.tables.writing import csv_text

        text = csv_text(audit.AUDIT_COLUMNS, audit.audit_rows(archive, subject))
        audit.note_export(archive, "audit", subject)
        return Response(text, media_type="text/csv")

    return router
