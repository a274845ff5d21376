"""Clocks, and the table that results go into."""

import statistics
import time


def median_seconds(action, budget=0.3, least=3):
    """The median time of ``action``, after one call that is not counted, over about ``budget`` seconds."""
    action()
    times, stop = [], time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < stop:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def r_seconds(r, code, budget=0.3):
    """The median time of R code by R's own clock, over about ``budget`` seconds and at least one run."""
    return r.value(
        f"""times <- c(); invisible(gc())
        while (sum(times) < {budget}) {{
          start <- Sys.time(); {code}; times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
        }}
        median(times)"""
    )[0]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def ratio_row(work, peer, theirs, ours, one_thread=None):
    alone = "" if one_thread is None else f"{theirs / one_thread:.1f}×"
    row(work, peer, duration(theirs), duration(ours), f"{theirs / ours:.1f}×", alone)


def summary_row(work, peer, ratios):
    row(
        f"**{work}**",
        peer,
        "",
        "",
        f"**{statistics.geometric_mean(ratios):.1f}×**, worst {min(ratios):.1f}×",
        "",
    )
