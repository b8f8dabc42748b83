"""The Alerts area. Members read their projects' alerts and budgets, and only staff change anything."""
