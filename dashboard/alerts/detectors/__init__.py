"""Each detector takes a `Check`. It yields a `Problem` for each current one, and `Resolved` for each that is over.

It runs on the projects that have one of its alerts open, and on those that its `projects_to_check` finds.
"""
