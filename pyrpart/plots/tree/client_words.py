"""What our own pictures of a tree say: the client's labels, and exact cuts."""

from dataclasses import dataclass

from pyrpart.model.model import Model
from pyrpart.plots.options import Options, wording_of
from pyrpart.text.picture_labels import captions

#: R's options for conditions, as our own pictures set them.
OWN_WORDING = {"facsep": ", ", "ge": " ≥ "}


@dataclass(frozen=True)
class Words:
    """Each list has an item for each node, in the order of ``fit.frame``."""

    #: The variable that an inner node splits on.
    name: list[str]
    #: The levels or the cut on the branch into a node.
    branch: list[str]
    #: What it predicts.
    value: list[str]


def mentioned(fit: Model, name: str) -> str:
    """A variable within a sentence. A label is in quotes, as it may be a question."""
    words = fit.words_for(name)
    return name if words == name else f"“{words}”"


def client_words(fit: Model, options: Options) -> Words:
    tree = fit.tree
    text = captions(fit, **wording_of({**options, "type": 5, "extra": 0, "digits": -7}))
    name = [""] * len(tree)
    branch = [""] * len(tree)
    for node, right in enumerate(tree.right.tolist()):
        if right >= 0:
            label = fit.variables[tree.splits.var[tree.primary[node]]].label
            name[node] = text.node[node] if options["varlen"] else fit.words_for(label)
            branch[node + 1] = text.left[node].strip()
            branch[right] = text.right[node].strip()
    digits = -3 if options["digits"] is None else options["digits"]
    return Words(name, branch, captions(fit, type=1, extra=0, digits=digits, varlen=options["varlen"]).node)
