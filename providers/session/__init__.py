"""A live conversation: rotation, fallback, tools and compression."""
