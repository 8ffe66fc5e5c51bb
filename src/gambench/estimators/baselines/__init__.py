"""Adapters for other libraries' models. Each module imports its own library and no other."""
