"""Who has signed in. Sessions live in memory, so a restart of the daemon ends them."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass

from cachetools import TTLCache

from rascan.acquisition.archive import Archive
from rascan.acquisition.author import AUTHOR, Author
from rascan.acquisition.fields import name_key
from rascan.acquisition.study.users import User, Users
from rascan.core.errors import InputError, StorageError

IDLE_S = 15 * 60.0
_FREE_GUESSES = 3
_LONGEST_WAIT_S = 300.0
_GUESSES_KEPT_S = 24 * 3600.0
_MOST_GUESSED_NAMES = 50_000
"""Pushing one name out with others takes far longer than its wait."""

_log = logging.getLogger(__name__)


class WrongPasswordError(InputError):
    """A wrong password, or an unknown or disabled user: a guesser is not told which."""


class TooSoonError(InputError):
    """A guess that came before the wait was over. It was not looked at."""


@dataclass
class Session:
    user: User
    acted_at_s: float

    @property
    def author(self) -> Author:
        return Author("sign-in", self.user.name, self.user.role)


class Sessions:
    """The open sessions, each under a random key that its browser sends as the bearer token."""

    def __init__(self, archive: Archive, clock: Callable[[], float] = time.time) -> None:
        # The wall clock runs on while the computer sleeps, as a night's idleness must.
        self._archive, self._clock = archive, clock
        self.users = Users(archive)
        self._by_key: dict[str, Session] = {}
        self._guessing = threading.Lock()
        self._wrong: MutableMapping[str, tuple[int, float]] = TTLCache(
            _MOST_GUESSED_NAMES, _GUESSES_KEPT_S
        )
        """By name, how many guesses were wrong, and when the last was."""

    def sign_in(self, name: str, password: str) -> str:
        """The key of a new session."""
        session = Session(self.verified(name, password), self._clock())
        self._note("sign-in", session)
        for old in [key for key in list(self._by_key) if not self.find(key)]:
            self._by_key.pop(old, None)
        self._by_key[key := secrets.token_urlsafe(32)] = session
        return key

    def sign_out(self, key: str) -> None:
        if session := self._by_key.pop(key, None):
            self._note("sign-out", session)

    def verified(self, name: str, password: str) -> User:
        """The user with this password. From the third wrong one on, each doubles the wait."""
        with self._guessing:
            count, last_s = self._wrong.get(name_key(name), (0, 0.0))
            wait_s = min(2.0 ** min(count - _FREE_GUESSES + 1, 20), _LONGEST_WAIT_S)
            if count >= _FREE_GUESSES and 0 <= (since_s := self._clock() - last_s) < wait_s:
                left_s = math.ceil(wait_s - since_s)
                raise TooSoonError(f"Too many wrong passwords. Try again in {left_s} s.")
            if user := self.users.with_password(name, password):
                self._wrong.pop(name_key(name), None)
                return user
            self._wrong[name_key(name)] = count + 1, self._clock()
        # An unknown name is not kept: it may be a password, typed into the wrong field.
        if known := self.users.find(name):
            with self._archive.act() as act:
                act.note("sign-in-refused", {"user": known.name})
        raise WrongPasswordError("The name or the password is wrong, or the user is disabled.")

    def find(self, key: str) -> Session | None:
        """The session, unless it has been idle too long or its user's account has changed."""
        session = self._by_key.get(key)
        if session is None or abs(self._clock() - session.acted_at_s) > IDLE_S:
            return None
        try:
            if self.users.find(session.user.name) == session.user:
                return session
        except (StorageError, OSError) as error:
            _log.warning("%s", error)
        self._by_key.pop(key, None)
        return None

    def note_action(self, key: str) -> None:
        if session := self.find(key):
            session.acted_at_s = self._clock()

    def _note(self, event: str, session: Session) -> None:
        mark = AUTHOR.set(session.author)
        try:
            with self._archive.act() as act:
                act.note(event, {"user": session.user.name, "role": session.user.role})
        finally:
            AUTHOR.reset(mark)
