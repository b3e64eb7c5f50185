from ctrun_fixtures import ctrun, new_ctrun

__all__ = ["ctrun", "new_ctrun"]
