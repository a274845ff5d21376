"""What the ports of R's examples share."""

import pandas as pd

from pyrpart import plot_rpart, text_rpart


def frame_from_r(oracle, code):
    """One of base R's data frames. Its factors come as text, so their levels must be in sorted order."""
    return pd.DataFrame(oracle.value(code))


def assert_drawn_as_in_r(oracle, fit, r_fit, plot=None, **text):
    """``plot_rpart`` then ``text_rpart`` write the labels that R's ``plot`` then ``text`` write."""
    ax = text_rpart(fit, ax=plot_rpart(fit, **plot or {}), **text)
    ax.figure.draw_without_rendering()
    arguments = "".join(f", {name.replace('_', '.')} = {str(value).upper()}" for name, value in text.items())
    theirs = oracle.value(f"""local({{
        seen <- NULL; tree <- {r_fit}; plot(tree)
        text(tree{arguments}, FUN = function(x, y, labels, ...) seen <<- c(seen, labels))
        seen[!is.na(seen)]}})""")
    ours = [label.get_text() for label in ax.texts]
    assert sorted(map(str.split, ours)) == sorted(map(str.split, theirs))
