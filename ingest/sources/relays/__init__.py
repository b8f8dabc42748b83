"""The logs of relays that run new-api, one-api or sub2api."""
