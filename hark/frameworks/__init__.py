"""One line of memory for an agent framework. Each module needs its framework, and is imported by name."""
