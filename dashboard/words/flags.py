from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Word

FLAGS = {
    "unpriced": Word(
        _("Unpriced"),
        "bad",
        _("No price list has a usable rate for this model, so its cost is unknown. Spend leaves it out unless billed."),
        _("Add a price or an alias, then reprice."),
    ),
    "assumed_rate": Word(
        _("Assumed rate"),
        "warn",
        _("A rate was derived or may not be the biller's own, or the usage does not say which rate applies."),
        _("The receipt says what was assumed. Add the real rate and reprice, or send the provider's own usage."),
    ),
    "no_usage": Word(
        _("No usage"),
        "bad",
        _("The event held no token counts that Tokenbook recognises, so its cost is unknown."),
        _("For a chat stream, set stream_options.include_usage and read it to the end. Otherwise check the raw usage."),
    ),
    "inconsistent_usage": Word(
        _("Inconsistent usage"),
        "warn",
        _("The reported counts contradict one another, or one is missing or impossible. The nearest reading was used."),
        _("Compare the buckets with the raw usage. If the convention is known, name it in the format field."),
    ),
    "incomplete": Word(
        _("Incomplete"),
        "warn",
        _("The call was cut short, so the provider may have billed more tokens than it reported."),
        _("Import the provider's bill to learn what was charged."),
    ),
    "billed_differs": Word(
        _("Billed differs"),
        "bad",
        _("The biller's charge differs from the computed cost by more than 1%."),
        _("Send the support snippet to the biller, or record their markup or discount under Prices."),
    ),
    "billed_as_uncached": Word(
        _("Billed as uncached"),
        "bad",
        _("The charge matches what this request would cost with no prompt cache discount."),
        _("Ask the biller why cached tokens were charged as plain input."),
    ),
    "unpriced_fee": Word(
        _("Fee left out"),
        "warn",
        _("The call used a tool whose fee the response does not reveal, so the cost covers the rest only."),
        _("Import the provider's bill to learn what was charged."),
    ),
    "unread_usage": Word(
        _("Unread usage"),
        "warn",
        _("The usage has a count that Tokenbook does not know, so the cost may leave something out."),
        _("Check the named fields against the provider's price list, or import its bill."),
    ),
}

# A request's own page says more exactly what some flags mean for it.
BILLED_WITHOUT_PRICE = FLAGS["unpriced"]._replace(
    tone="warn",
    meaning=_("Its charge is in spend, but cannot be checked: no price list has a usable rate for this model."),
)
BILLED_WITHOUT_USAGE = FLAGS["no_usage"]._replace(
    tone="warn",
    meaning=_("Its charge is in spend, but cannot be checked: the event held no token counts that Tokenbook knows."),
)
NO_MODEL = FLAGS["unpriced"]._replace(
    meaning=_("The event names no model, so its cost cannot be computed."),
    advice=_("Send the model's name with each event."),
)
BILLED_BELOW_COST = FLAGS["billed_differs"]._replace(
    tone="warn",
    meaning=_("The biller's charge is more than 1% below the computed cost."),
    advice=_("If that is an agreed discount, record it under Prices."),
)

# Why a request has `assumed_rate` although every rate is listed.
GUESSES = {
    "write_lifetime": _(
        "This source does not say how long its cache writes last, so they are priced at the shortest lifetime. "
        "A longer one costs more. The provider's own usage, or the agent's transcript, settles it."
    ),
    "output_kind": _(
        "This model charges more for pictures or speech than for text, and the usage does not say which it made."
    ),
    "one_long_call": _(
        "These counts are priced as one long call, but this SDK gives the total of several steps in the same shape. "
        "Send its whole result for an exact cost."
    ),
    "run_total": _(
        "These counts are the total of several calls, and any of them may have been on either side of the "
        "long-context threshold. Send each call's usage for an exact cost."
    ),
}
