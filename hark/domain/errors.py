"""Every error that Hark shows to a person. The message names the cause and the fix."""


class HarkError(Exception):
    """`code` and `status` are what the API answers with."""

    code = "error"
    status = 500

    def __init__(self, message: str, *, code: str | None = None, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retry_after = retry_after
        if code is not None:
            self.code = code


class BadInput(HarkError):
    code = "bad_input"
    status = 400


class Unauthorized(HarkError):
    code = "unauthorized"
    status = 401


class Forbidden(HarkError):
    code = "forbidden"
    status = 403


class NotFound(HarkError):
    code = "not_found"
    status = 404


class Conflict(HarkError):
    code = "conflict"
    status = 409


class TooLarge(HarkError):
    code = "too_large"
    status = 413


class OverLimit(HarkError):
    code = "over_limit"
    status = 429


class Unavailable(HarkError):
    code = "unavailable"
    status = 503


class UnreadableText(Unavailable):
    """An embedder does not read the text's language, so it has no vector for it."""


class Paused(Unavailable):
    code = "paused"


class SetupError(Unavailable):
    """A setting, an installation or the schema is wrong; retrying will not help."""

    code = "setup"


class LeaseLost(Conflict):
    """The run was cancelled, or another worker holds it now."""

    code = "lease_lost"


class ToolError(Exception):
    """Raised by a workflow's tool to report a failure.

    `kind` is "denied", "missing", "invalid", "transient" or "unknown". Left out, it is read from the
    code and the message.
    """

    def __init__(
        self, message: str, *, kind: str | None = None, code: str | None = None, exit_code: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.code = code
        self.exit_code = exit_code
