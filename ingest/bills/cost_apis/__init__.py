"""Daily bills that are pulled from providers' cost APIs."""
