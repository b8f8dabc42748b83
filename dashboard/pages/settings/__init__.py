"""Projects, keys, users and the state of the system."""
