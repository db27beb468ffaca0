"""The application: routes, the page's files, and errors as refusals."""

import errno
import json
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from rascan.acquisition.fields import explain
from rascan.acquisition.followup.outcome import CHECK_REMARKS
from rascan.acquisition.followup.pairs import BLINDED
from rascan.core.errors import (
    BusyError,
    DeviceError,
    InputError,
    NotAllowedError,
    NotFoundError,
    RascanError,
)
from rascan.daemon.access import refusal
from rascan.daemon.consent_routes import consent_routes
from rascan.daemon.grade_routes import grade_routes
from rascan.daemon.record_routes import record_routes
from rascan.daemon.scan_routes import scan_routes
from rascan.daemon.schemas import Refusal
from rascan.daemon.service import Service
from rascan.daemon.session_routes import session_routes
from rascan.daemon.socket_routes import socket_routes
from rascan.daemon.station_routes import station_routes
from rascan.daemon.study_routes import study_routes
from rascan.reports.wording import vocabulary

_STATUS_OF = {
    NotFoundError: 404,
    NotAllowedError: 403,
    InputError: 422,
    BusyError: 409,
    DeviceError: 503,
    RascanError: 507,
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "Refused; 409 is busy."},
    "5XX": {"model": Refusal, "description": "503: a device failed. 507: the disk did."},
}


def create_api(service: Service) -> FastAPI:
    """The application. `Gate` checks access before it; its bearer scheme only describes that."""
    api = FastAPI(
        title="rascan",
        summary="One RA scanner and its archive. For research only.",
        version=version("rascan"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's viewers load from a CDN
        redoc_url=None,
    )

    @api.get("/api/health", responses={503: {"model": Refusal}})
    async def health() -> dict[str, bool]:
        """Whether the daemon itself works. The one route that needs no token."""
        if not service.is_sound:
            raise DeviceError("The daemon has stopped watching its devices. Restart it.")
        return {"ok": True}

    guarded = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
    for routes in (
        session_routes,
        grade_routes,
        station_routes,
        scan_routes,
        record_routes,
        consent_routes,
        study_routes,
    ):
        guarded.include_router(routes(service), responses=_REFUSALS)
    api.include_router(guarded)
    api.include_router(socket_routes(service))

    @api.get("/words.js", include_in_schema=False)
    async def words() -> Response:
        """The page's vocabulary. As one of its modules, it is there before any view is drawn."""
        shared = vocabulary() | {"daily_check": CHECK_REMARKS, "blinded": BLINDED}
        return Response(f"export default {json.dumps(shared)};", media_type="text/javascript")

    api.mount("/", StaticFiles(directory=str(files("rascan.bench") / "static"), html=True))

    @api.exception_handler(RascanError)
    async def refuse(request: Request, error: RascanError) -> Response:
        status = next(code for kind, code in _STATUS_OF.items() if isinstance(error, kind))
        if status == 503:
            service.suspect_devices()
        return refusal(status, str(error))

    @api.exception_handler(RequestValidationError)
    async def refuse_request(request: Request, error: RequestValidationError) -> Response:
        return refusal(422, explain(error.errors()))

    @api.exception_handler(OSError)
    async def refuse_storage(request: Request, error: OSError) -> Response:
        cause = "The disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        return refusal(507, f"{cause} ({error.filename}). Nothing was stored.")

    @api.exception_handler(Exception)
    async def admit_fault(request: Request, error: Exception) -> Response:
        return refusal(500, "rascan has a fault here. The daemon's log says where.")

    return api
