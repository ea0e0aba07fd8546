"""The search-space file as typed objects."""
