"""The people who may sign in at a home's bench. Their passwords' hashes stay out of the journal."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from filelock import FileLock
from pydantic import Field, ValidationError

from rascan.acquisition.archive import Archive
from rascan.acquisition.author import Role
from rascan.acquisition.fields import Checked, Name, name_key
from rascan.core.errors import InputError, NotFoundError, StorageError
from rascan.core.files import write_atomically

SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 256


class User(Checked):
    name: Name
    role: Role
    is_disabled: bool = False
    password_hash: str = Field(repr=False)

    def to_json(self) -> dict[str, object]:
        return {"name": self.name, "role": self.role, "disabled": self.is_disabled}


class _File(Checked):
    users: tuple[User, ...]


class Users:
    """Always as `users.json` is now. Nobody is ever removed, so a name means one person."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._path = archive, archive.home.users
        self._read: tuple[object, dict[str, User]] = (None, {})

    def exist(self) -> bool:
        """Whether people must sign in. A damaged file does not open the bench."""
        return self._path.exists()

    def all(self) -> list[User]:
        return [user for _, user in sorted(self._by_key().items())]

    def find(self, name: str) -> User | None:
        return self._by_key().get(name_key(name))

    def named(self, name: str) -> User:
        if user := self.find(name):
            return user
        raise NotFoundError(f"There is no user {name!r}. `rascan user list` shows who there is.")

    def check_is_free(self, name: str) -> None:
        if taken := self.find(name):
            raise InputError(f"There is a user {taken.name} already. Choose another name.")

    def add(self, name: str, role: Role, password: str) -> User:
        user = User.of(name=name, role=role, password_hash=_hashed(password))
        with self._changing():
            self.check_is_free(name)
            return self._store(user, "user-added")

    def set_password(self, name: str, password: str) -> User:
        """Give the user a new password, which ends their sessions."""
        password_hash = _hashed(password)
        with self._changing():
            return self._store(self.named(name).but(password_hash=password_hash), "password-set")

    def set_disabled(self, name: str, is_disabled: bool) -> User:
        with self._changing():
            if (user := self.named(name)).is_disabled == is_disabled:
                return user
            event = "user-disabled" if is_disabled else "user-enabled"
            return self._store(user.but(is_disabled=is_disabled), event)

    def with_password(self, name: str, password: str) -> User | None:
        """The user, if that is their password. An unknown name takes as long as a known one."""
        from argon2 import PasswordHasher
        from argon2.exceptions import InvalidHashError, VerificationError

        user, decoy = self.find(name), _decoy_hash()
        try:
            PasswordHasher().verify(user.password_hash if user else decoy, _encoded(password))
        except (VerificationError, InvalidHashError):
            return None
        return user if user and not user.is_disabled else None

    def _by_key(self) -> dict[str, User]:
        try:
            found = self._path.stat()
            if (version := (found.st_ino, found.st_mtime_ns, found.st_size)) != self._read[0]:
                users = _File.model_validate_json(self._path.read_bytes()).users
                self._read = version, {name_key(user.name): user for user in users}
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            raise StorageError(
                f"{self._path} is damaged. Restore it, or delete it and add the users again."
            ) from error
        return self._read[1]

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with FileLock(self._path.with_suffix(".lock")):
            self._read = (None, {})
            yield

    def _store(self, user: User, event: str) -> User:
        users = self._by_key() | {name_key(user.name): user}
        content = _File(users=tuple(users.values())).model_dump_json(indent=1)
        # Noted first: no account may change without a trace.
        with self._archive.act() as act:
            act.note(event, {"user": user.name, "role": user.role})
        write_atomically(self._path, content.encode(), mode=0o600)
        return user


def _hashed(password: str) -> str:
    from argon2 import PasswordHasher

    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters.")
    return PasswordHasher().hash(_encoded(password))


def _encoded(password: str) -> bytes:
    """The same bytes from a terminal and a tablet, however each composes its accents."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@cache
def _decoy_hash() -> str:
    return _hashed("nobody's password")
