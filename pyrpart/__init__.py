"""R's ``rpart`` and ``rpart.plot`` for Python: the same trees, numbers and printout."""

import lazy_loader

__version__ = "0.3.1"

# The names are listed in ``__init__.pyi``.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
