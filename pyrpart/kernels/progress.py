"""A progress bar for long work."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

#: Work that ends sooner than this shows no bar, unless one was asked for.
_DELAY_SECONDS = 1.0


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def progress_bar(title: str, done: Callable[[], float], show: bool | None) -> Iterator[None]:
    """Show the share of the work that ``done()`` reports.

    With ``show=None`` the bar appears only for long work, on a terminal or in a notebook.
    """
    if not (_watched() if show is None else show):
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        if show is None and finished.wait(_DELAY_SECONDS):
            return
        from tqdm import tqdm

        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        with tqdm(total=1000, desc=title, bar_format=layout, leave=bool(show)) as bar:
            while not finished.wait(0.1):
                bar.update(min(1000, int(1000 * done())) - bar.n)
            bar.update(min(1000, int(1000 * done())) - bar.n)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
