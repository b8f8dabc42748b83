"""What every pull from someone else's API needs: a secret from the environment, and patience with limits."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ingest.runtime import outbound

_MAX_PAGE_BYTES = 20 * 2**20
_RATE_LIMIT_WAITS = (5, 15, 40, 120, 300, 600, 600)  # seconds; the longest limit is 20 calls in 20 minutes
_OUTAGE_WAITS = (2, 10, 30)
_MOST_QUOTED = 300  # characters


class PullError(Exception):
    """The message never holds the secret."""


def secret_in(variable: str, *, what: str) -> str:
    """Never an argument, which other users of the machine could read."""
    secret = os.environ.get(variable, "").strip().removeprefix("Bearer ")
    if not secret:
        raise PullError(f"Set {variable} to {what}. It is not stored.")
    if not (secret.isascii() and secret.isprintable()) or " " in secret:
        raise PullError(f"{variable} holds a space, or a character that no token has.")
    return secret


@dataclass
class Remote:
    """A server that is read with a secret."""

    name: str  # as a sentence starts with it, such as "The relay"
    secret: str = field(repr=False)
    say: Callable[[str], None]

    def get(self, url: str, headers: dict[str, str], *, is_optional: bool = False) -> outbound.Reply:
        """Waits out a rate limit or a short outage. A redirect is returned, and never followed."""
        rate_limit_waits, outage_waits = iter(_RATE_LIMIT_WAITS), iter(_OUTAGE_WAITS)
        while True:
            try:
                reply = outbound.send("GET", url, headers=headers, seconds=60, max_bytes=_MAX_PAGE_BYTES)
            except outbound.OutboundError as error:
                is_passing = error.failure.code in ("timed_out", "connection_failed")
                self._wait(next(outage_waits, 0) if is_passing and not is_optional else 0, self.quoted(str(error)))
                continue
            if reply.status == 429:
                seconds, asked = next(rate_limit_waits, 0), reply.headers.get("Retry-After", "")
                if seconds and asked.isascii() and asked.isdecimal():
                    seconds = min(max(int(asked[:9]), 1), _RATE_LIMIT_WAITS[-1])
                self._wait(seconds, f"{self.name} limits how fast it is read")
            elif reply.status >= 500:
                self._wait(next(outage_waits, 0), f"{self.name} answered with status {reply.status}")
            else:
                return reply

    def quoted(self, said: str) -> str:
        """The server's own words, fit to print. It may echo the secret, whole or with its middle starred out."""
        said = re.sub(r"\bsk-[\w*.-]*[\w*]", "[token]", said.replace(self.secret, "[token]"))
        return "".join(char if char.isprintable() else " " for char in said[:_MOST_QUOTED]).rstrip(". ")

    def _wait(self, seconds: int, why: str) -> None:
        """With no wait left, it gives up."""
        if not seconds:
            raise PullError(f"{why}.") from None
        self.say(f"{why}. Trying again in {seconds} s.")
        time.sleep(seconds)
