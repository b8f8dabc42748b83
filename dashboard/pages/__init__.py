"""The HTML pages. Each reads its URL, asks the query layer, and renders a template."""
