"""What each flag, verdict and bucket is called, and what it means, in the same words on every page.

The strings are lazy: each is translated when it is shown, so never cache one as `str` at import time.
"""

from dashboard.words.buckets import BUCKETS
from dashboard.words.budgets import budget_name
from dashboard.words.calls import STATUSES, TIERS
from dashboard.words.causes import CAUSES
from dashboard.words.flags import FLAGS
from dashboard.words.verdicts import VERDICTS
from dashboard.words.word import Text, Word

__all__ = ["BUCKETS", "CAUSES", "FLAGS", "STATUSES", "TIERS", "VERDICTS", "Text", "Word", "budget_name"]
