"""How a call of a forge can fail. No message holds the token."""

from untildone.errors import Refusal


class ForgeError(Refusal):
    """The forge refused a request, and will refuse it again."""


class Denied(ForgeError):
    """The token is missing, wrong, or lacks a permission."""


class NotFound(ForgeError):
    """There is no such thing, or the token may not see it."""


class Rejected(ForgeError):
    """The forge does not accept what was sent."""


class TooLong(Rejected):
    """A text is over the forge's limit."""


class Unavailable(ForgeError):
    """The forge did not answer, or kept failing. A write may or may not have happened."""

    outcome = "limited"


class RateLimited(Unavailable):
    """The rate limit lasts longer than we may wait."""


class Interrupted(Unavailable):
    """A wait for the forge was ended by `stop`."""

    outcome = "interrupted"
