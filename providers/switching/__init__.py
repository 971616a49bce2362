"""From a typed name to a route, its forecast, a plan, a commit and its undo."""
