"""Routes for grades. None of them answers with a measurement."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from rascan.acquisition.archive.act import UnexplainedChangeError
from rascan.acquisition.fields import Grade, JointName, Name, Reason
from rascan.acquisition.requests import Request
from rascan.acquisition.study.agreement import Difference, agreement
from rascan.acquisition.study.grading import VisitToGrade, give_grade, settle_grade, visits_to_grade
from rascan.core.plain import plain
from rascan.daemon.service import Service


class SettlementRequest(Request):
    subject: Name
    visit: Name
    joint: JointName
    grade: Grade
    by: Name | None = None
    reason: Reason | None = None
    """Needed to change a grade after the visit's results could be seen."""


class GradeRequest(SettlementRequest):
    second: bool = False


class AgreementAnswer(BaseModel):
    """Two graders' agreement. A kappa has its `value`, and its 95% interval's `low` and `high`."""

    summary: str
    joints: int
    patients: int
    table: list[list[int]]
    linear_kappa: dict[str, float | None]
    quadratic_kappa: dict[str, float | None]
    differences: list[Difference]


def grade_routes(service: Service) -> APIRouter:
    router, archive = APIRouter(tags=["grades"]), service.archive

    @router.get("/grades")
    def list_visits(subject: Name | None = None, second: bool = False) -> list[VisitToGrade]:
        """Up to 50 visits that lack a grade, or all of one subject's; latest first."""
        return visits_to_grade(archive, subject, second)

    @router.post("/grades", status_code=204)
    def grade(request: GradeRequest) -> Response:
        """Record a grade. A refusal that a reason would lift has `needs_reason`."""
        try:
            give_grade(archive, **request.model_dump())
        except UnexplainedChangeError as error:
            return JSONResponse({"detail": str(error), "needs_reason": True}, 422)
        return Response(status_code=204)

    @router.get("/grades/agreement", response_model=AgreementAnswer)
    def get_agreement() -> Any:
        """The two graders' weighted kappa, and the differences that are still open."""
        return plain(agreement(archive.view))

    @router.post("/grades/settlement", status_code=204)
    def settle(request: SettlementRequest) -> None:
        """Decide the grade of a joint that two graders have graded differently."""
        settle_grade(archive, **request.model_dump())

    return router
