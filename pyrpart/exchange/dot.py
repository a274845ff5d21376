"""A tree as Graphviz source."""

from typing import Any

from pyrpart.common.errors import keywords
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, ink_on, node_colours
from pyrpart.plots.lettering import wrapped
from pyrpart.plots.options import WORDING
from pyrpart.text.exact_words import ExactWords
from pyrpart.text.labels import captions
from pyrpart.text.rounding import label_digits

# Graphviz reads backslash sequences and HTML entities even in a plain string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


@keywords(*WORDING)
def to_dot(
    fit: Model,
    type: int = 2,
    extra: int | str = "auto",
    *,
    box_palette: Any = "auto",
    pal_thresh: float | None = None,
    nn: bool = False,
    main: str | None = None,
    wrap: int = 40,
    family: str = "Helvetica",
    **wording: Any,
) -> str:
    """Graphviz source for the tree, with the labels and colours of `rpart_plot`.

    Unlike R's picture, it gives each cut the digits that it needs to select exactly the rows of its node.
    ``digits`` is the least that a cut gets.

    Parameters
    ----------
    fit : Rpart
    type, extra, box_palette, pal_thresh
        As in `rpart_plot`. For types 0 to 2 the split is in the node's box, and its branches say yes and no.
    nn : bool
        Show the node numbers, which are also the nodes' names in the source.
    main : str, optional
        The title.
    wrap : int
        Characters in a line of a label, or 0 for no wrapping.
    family : str
        The font, such as ``"Microsoft YaHei"`` for Chinese names. It must be installed where Graphviz runs.
    **wording
        Other arguments of `rpart_plot` that shape labels, such as ``digits``, ``faclen`` and ``node_fun``.

    Returns
    -------
    str
        Write it to a file as UTF-8, and run ``dot -Tsvg`` on that.

    Raises
    ------
    ValueError
        If ``family`` is not the name of a font, or ``extra`` does not suit the method.

    See Also
    --------
    rpart_plot, to_sql

    Examples
    --------
    >>> from pyrpart import datasets, rpart, to_dot
    >>> fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), maxdepth=1)
    >>> print("\\n".join(to_dot(fit, type=0, extra=0, box_palette=0).splitlines()[4:]))
      1 [label="Start >= 9", fillcolor="#FFFFFF"];
      1 -> 2 [label=" yes "];
      1 -> 3 [label=" no "];
      2 [label="absent", fillcolor="#FFFFFF"];
      3 [label="present", fillcolor="#FFFFFF"];
    }
    """
    # Graphviz copies a font's name into SVG without escaping it.
    if not isinstance(family, str) or set(family) & set('"\\<>&\n'):
        raise ValueError(f"family must be the name of a font, not {family!r}.")
    tree = fit.tree
    digits = wording.get("digits")
    exact = ExactWords(fit) if digits is None else ExactWords(fit, digits=abs(label_digits(digits)))

    def cut_text(var: int, cut: float) -> str:
        variable = fit.variables[var]
        is_midpoint = variable.whole and not wording.get("roundint", True)
        return variable.cut_text(cut) if is_midpoint else exact.cut(var, cut)

    text = captions(fit, cut_text, type=type, extra=extra, **wording)
    fills = node_colours(fit, box_palette, pal_thresh).nodes
    answers = ("yes", "no") if wording.get("left", True) else ("no", "yes")
    across = slice(None, None, -1 if wording.get("xflip") else 1)

    def quoted(*parts: str, margin: str = "") -> str:
        shown = (
            wrapped(part.replace("\n\n", "\n"), wrap, wording.get("facsep", ",")) for part in parts if part
        )
        return '"' + margin + "\n".join(shown).translate(_ESCAPES) + margin + '"'

    font = f'fontname="{family}"'
    lines = [
        f"graph [ordering=out, {font}, labelloc=t];",
        f'node [shape=box, style="rounded,filled", {font}];',
        f"edge [arrowhead=none, {font}];",
    ]
    if main is not None:
        lines.append(f"label={quoted(str(main))};")
    for at, (number, is_leaf) in enumerate(zip(tree.number.tolist(), tree.is_leaf.tolist(), strict=True)):
        box = [text.node[at], text.left[at] if type <= 2 else ""]
        parts = [f"[{number}]" if nn else "", *(box[::-1] if type == 1 else box)]
        fill = fills[at] if is_leaf or type in (1, 2, 4) else WHITE
        shape = "" if any(parts) else ", shape=point"
        ink = ", fontcolor=white" if ink_on(fill) == WHITE else ""
        lines.append(f'{number} [label={quoted(*parts)}, fillcolor="{fill}"{ink}{shape}];')
        if not is_leaf:
            children = (2 * number, 2 * number + 1)[across]
            labels = answers if type <= 2 else (text.left[at], text.right[at])[across]
            for child, label in zip(children, labels, strict=True):
                lines.append(f"{number} -> {child} [label={quoted(label, margin=' ')}];")
    return "digraph rpart {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
