"""What each finding of a relay's audit means."""

from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Text
from pricing import causes

MULTIPLIER_ROSE, UNRECORDED = "multiplier_rose", "unrecorded"
MEANINGS: dict[str, Text] = {
    causes.AS_UNCACHED: _("These calls read from the prompt cache, and were charged as if they had not."),
    causes.OTHER_LIFETIME: _("Tokens that were cached for five minutes were charged at the rate for an hour."),
    causes.OTHER_TIER: _(
        "The charge is that of a dearer service tier, or of a long context, than the call shows. A log may leave the"
        " tier out, so check that you did not ask for a faster one."
    ),
    causes.ABOVE_LIST: _(
        "Before its multiplier, the relay's rates are above the maker's, so the discount is less than it seems."
    ),
    causes.OTHER_MULTIPLIER: _("Its log applies a higher multiplier than the one that was entered as agreed."),
    causes.HIGHER_COUNTS: _("Its log has more tokens than the response that your own record holds."),
    causes.FAILED_CALL: _("Your record or its own log shows that these calls failed, and they were charged."),
    causes.CHARGED_TWICE: _("Its log has several charges under one request id."),
    causes.OTHER: _("The charge is above list price times the multiplier, and no ratio in its log explains that."),
    MULTIPLIER_ROSE: _(
        "The amount is what the rise has added. A relay may raise its price, so check whether it told you."
    ),
    UNRECORDED: _(
        "Your records cover these times, and lack these calls. Another device or app with the same key would explain"
        " that, as would a coding agent's background calls, so they are not counted as overcharged."
    ),
}
