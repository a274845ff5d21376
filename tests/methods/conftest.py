from tests.analysis.conftest import close_figures, reloaded

__all__ = ["close_figures", "reloaded"]
