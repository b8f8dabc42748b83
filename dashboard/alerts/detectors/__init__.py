"""Each detector takes a `Check`. It yields a `Problem` for each current one, and `Resolved` for each that is over."""
