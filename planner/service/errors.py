"""Why a request is not met. Each error has its HTTP status; a plain `InputError` is 422."""

from planner.core.errors import InputError


class NotSignedInError(InputError):
    status = 401


class ForbiddenError(InputError):
    status = 403


class NotFoundError(InputError):
    status = 404


class StateError(InputError):
    """The request is sound, but does not suit the state of the queue."""

    status = 409


class TooLargeError(InputError):
    status = 413


class UnavailableError(Exception):
    """The database is away or full, or there is no plan. The request is safe to repeat."""

    status = 503
