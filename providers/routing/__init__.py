"""Every model a home names: fallbacks, side tasks, presets, comparison and doctor."""
