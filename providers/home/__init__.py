"""Hermes's files: finding, reading and editing them."""
