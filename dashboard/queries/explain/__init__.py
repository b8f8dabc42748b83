"""Why spend differs between two periods, or between two values of a tag. docs/changes.md has the method."""
