"""Routes for signing in and out, and for the users' accounts."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, SecretStr

from rascan.acquisition import requests
from rascan.acquisition.author import AUTHOR, Role
from rascan.acquisition.fields import Name
from rascan.core.errors import InputError
from rascan.core.plain import plain
from rascan.daemon.access import bearer_token
from rascan.daemon.permissions import routes_of
from rascan.daemon.service import Service
from rascan.daemon.sessions import TooSoonError, WrongPasswordError

Answer = TypeVar("Answer")


class PasswordRequest(requests.Request):
    name: Name
    password: SecretStr


class OwnPasswordRequest(requests.Request):
    password: SecretStr
    new_password: SecretStr


class NewUserRequest(PasswordRequest):
    role: Role


class DisablingRequest(requests.Request):
    name: Name
    disabled: bool = True


class SessionAnswer(BaseModel):
    """Who is signed in. `routes` are those that the caller may use."""

    has_users: bool
    name: str | None
    role: Role | None
    routes: list[str]


class SignInAnswer(BaseModel):
    """Send `token` as the bearer token."""

    token: str


class UserAnswer(BaseModel):
    name: str
    role: Role
    disabled: bool


def session_routes(service: Service) -> APIRouter:
    router, sessions = APIRouter(tags=["people"]), service.sessions
    users, guessing = sessions.users, asyncio.Lock()

    async def guess(check: Callable[[str, str], Answer], name: str, password: SecretStr) -> Answer:
        """Check a password: one at a time, and waiting outside the threads that scans need."""
        async with guessing:
            try:
                return await run_in_threadpool(check, name, password.get_secret_value())
            except (WrongPasswordError, TooSoonError) as error:
                status = 429 if isinstance(error, TooSoonError) else 403
                raise HTTPException(status, str(error)) from None

    @router.get("/session")
    async def get_session() -> SessionAnswer:
        """Who the caller is, and what they may do."""
        author = AUTHOR.get()
        return SessionAnswer(
            has_users=users.exist(), name=author.name, role=author.role, routes=routes_of(author)
        )

    @router.post("/session")
    async def sign_in(request: PasswordRequest) -> SignInAnswer:
        """Sign in. A wrong password is 403, and one that comes too soon after several is 429."""
        return SignInAnswer(token=await guess(sessions.sign_in, request.name, request.password))

    @router.delete("/session", status_code=204)
    def sign_out(client: Request) -> None:
        """End the session, with its streams and so its preview."""
        sessions.sign_out(bearer_token(client))

    @router.post("/session/presence", status_code=204)
    async def note_presence() -> None:
        """Say that the person is still there, as any request but a GET does."""

    @router.post("/session/password")
    async def change_own_password(request: OwnPasswordRequest) -> SignInAnswer:
        """Change the caller's password. A new session takes the place of all of theirs."""
        if (name := AUTHOR.get().name) is None:
            raise InputError("Only somebody who has signed in has a password.")
        await guess(sessions.verified, name, request.password)
        await run_in_threadpool(users.set_password, name, request.new_password.get_secret_value())
        return SignInAnswer(token=await guess(sessions.sign_in, name, request.new_password))

    @router.get("/users", response_model=list[UserAnswer])
    def list_users() -> Any:
        """Everybody who has an account."""
        return plain(users.all())

    @router.post("/users", response_model=UserAnswer)
    def add_user(request: NewUserRequest) -> Any:
        """Add a user. From the first one on, the page asks everybody to sign in."""
        return plain(users.add(request.name, request.role, request.password.get_secret_value()))

    @router.post("/users/password", response_model=UserAnswer)
    def set_password(request: PasswordRequest) -> Any:
        """Give a user a new password, which signs them out."""
        return plain(users.set_password(request.name, request.password.get_secret_value()))

    @router.post("/users/disabled", response_model=UserAnswer)
    def set_disabled(request: DisablingRequest) -> Any:
        """Keep a user out, or let them in again."""
        if request.disabled and users.named(request.name).name == AUTHOR.get().name:
            raise InputError("You would lock yourself out. Ask another investigator to do that.")
        return plain(users.set_disabled(request.name, request.disabled))

    return router
