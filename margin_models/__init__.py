"""Margin classifiers as cvxpy problems, with every answer certified from the data."""

import lazy_loader

from . import migrations as _migrations

__version__ = "0.4.0"

# The names in __init__.pyi are imported on first use, so that --help answers without loading cvxpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_migrations.keep_old_names_importable()
