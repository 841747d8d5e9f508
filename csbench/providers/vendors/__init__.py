"""An adapter for each vendor's API."""
