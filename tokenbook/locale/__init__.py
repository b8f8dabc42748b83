"""Each language's date formats and catalog."""
