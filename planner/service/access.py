"""Tokens, one-time sign-in links and sessions. Only the hash of a secret is stored."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Literal

from planner.core.errors import InputError, quoted
from planner.core.times import DAY
from planner.service import schema
from planner.service.errors import NotFoundError, NotSignedInError
from planner.service.records import Credential, Role
from planner.service.store import Store, Tables

Kind = Literal["token", "link", "session"]

LIFETIMES: dict[Kind, int | None] = {"token": None, "link": 3 * DAY, "session": 30 * DAY}
"""In seconds."""
LONGEST_NAME = 200
ENVIRONMENT = "PLANNER_TOKEN"
_IS_VALID = "revoked IS NULL AND (expires IS NULL OR expires > ?)"


class Access:
    def __init__(self, store: Store, clock: Callable[[], float], token: str | None) -> None:
        """`token` is a lead's for as long as this server runs with it, and is never stored."""
        self._store, self._clock = store, clock
        self.may_wait = not store.is_sqlite
        """Whether `identify` can block. In SQLite's WAL mode no reader waits for a writer."""
        self._own_digest = _digest(token) if token else None
        self._own = Credential(ENVIRONMENT, "token", "lead", "lead", 0, ENVIRONMENT)

    def issue(self, kind: Kind, name: str, role: Role, author: str) -> tuple[Credential, str]:
        """With its secret, which cannot be had again."""
        with self._store.writing() as tables:
            return self._issue(tables, kind, name, role, author)

    def identify(self, kind: Kind, secret: str) -> Credential:
        digest = _digest(secret)
        if kind == "token" and secrets.compare_digest(digest, self._own_digest or ""):
            return self._own
        with self._store.reading() as tables:
            return self._valid(tables, kind, digest)

    def sign_in(self, code: str) -> tuple[Credential, str]:
        """Spend a link on a session."""
        with self._store.reading() as tables:  # A stranger must not hold up the writers.
            self._valid(tables, "link", _digest(code))
        with self._store.writing() as tables:
            link = self._valid(tables, "link", _digest(code))
            self._revoke(tables, link.id)
            return self._issue(tables, "session", link.name, link.role, link.author)

    def credentials(self) -> list[Credential]:
        """Those that are valid, the latest first."""
        with self._store.reading() as tables:
            return self._select(tables, "1 = 1 ORDER BY created DESC, id")

    def revoke(self, credential_id: str) -> None:
        with self._store.writing() as tables:
            if not (credential_id.isalnum() and self._revoke(tables, credential_id)):
                raise NotFoundError(f"No token or sign-in has the id {quoted(credential_id)}.")

    def note_version(self, caller: Credential, version: int) -> None:
        """Remember which version of the scenario a token has read."""
        if caller.id == ENVIRONMENT:
            return  # Several people may share it, so what one of them read says nothing.
        with self._store.writing() as tables:
            tables.run("UPDATE credentials SET seen_version = ? WHERE id = ?", version, caller.id)

    def has_lead(self) -> bool:
        """Whether some lead can get in. A link does not count, since it may have been lost."""
        valid = (each for each in self.credentials() if each.kind != "link")
        return bool(self._own_digest) or any(each.role == "lead" for each in valid)

    def _issue(
        self, tables: Tables, kind: Kind, name: str, role: Role, author: str
    ) -> tuple[Credential, str]:
        if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise InputError(f"A name has from 1 to {LONGEST_NAME} printable characters.")
        now, lifetime, secret = int(self._clock()), LIFETIMES[kind], secrets.token_urlsafe(32)
        expires = lifetime and now + lifetime
        made = Credential(secrets.token_hex(8), kind, name.strip(), role, now, author, expires)
        tables.insert(schema.credentials, [(*made, _digest(secret))])
        return made, secret

    def _valid(self, tables: Tables, kind: Kind, digest: str) -> Credential:
        if found := self._select(tables, "digest = ? AND kind = ?", digest, kind):
            return found[0]
        raise NotSignedInError(f"This {kind} is not valid, or no longer. Ask a lead for a new one.")

    def _select(self, tables: Tables, where: str, *values: object) -> list[Credential]:
        sql = f"SELECT * FROM credentials WHERE {_IS_VALID} AND {where}"
        return [Credential(*row[:-1]) for row in tables.run(sql, int(self._clock()), *values)]

    def _revoke(self, tables: Tables, credential_id: str) -> bool:
        sql = "UPDATE credentials SET revoked = coalesce(revoked, ?) WHERE id = ?"
        return bool(tables.run(sql, int(self._clock()), credential_id).rowcount)


def _digest(secret: str) -> str:
    """A secret of 256 random bits cannot be guessed, so it needs no slow hash and no salt."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
