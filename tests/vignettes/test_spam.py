import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import entr

R_SCORES = """
d[] <- lapply(d, function(x) if (is.character(x)) factor(x) else x)
grow <- function(rows, depth) rpart(reformulate(".", y), d[rows, ], parms = list(split = "information"),
                                    maxdepth = depth, cp = -Inf, minsplit = 2, xval = 0)
draw <- function(seed) { set.seed(seed); sample(nrow(d), 0.8 * nrow(d)) }
score <- function(seed, depth = 3) {
  rows <- draw(seed)
  right <- predict(grow(rows, depth), d, type = "class") == d[[y]]
  c(mean(right[rows]), mean(right[-rows]))
}
"""


def test_entropies_are_the_assignments(vignette):
    nats = [0.6913460990017393, 0.6859298002523728, 0.6881388137135884, 0, 0]
    bits = [0.9974015885677396, 0.9895875212220556, 0.9927744539878083, 0, 0]
    assert_allclose(vignette["entropies"]["nats"], nats, rtol=1e-15)
    assert_allclose(vignette["entropies"]["bits"], bits, rtol=1e-15)


@pytest.mark.parametrize("search", ["exact", "coarse"])
def test_accuracy_reaches_the_assignments_mark(vignette, search):
    assert (vignette[search].to_numpy() >= 0.76).all()


def test_spam_trees_are_rs(vignette, recorded):
    recorded.value(R_SCORES, d=vignette["spam"], y="type")
    assert_allclose(vignette["exact"], recorded.value("t(sapply(0:4, score))"))
    assert recorded.text("grow(draw(0), 3)") in vignette.printed

    table = vignette["curve"].table[["training accuracy", "validation accuracy"]]
    assert table.index.tolist() == list(range(1, 41))
    assert_allclose(table.loc[:30], recorded.value("t(sapply(1:30, score, seed = 0))"))
    # R goes no deeper, but the tree has stopped growing by then.
    assert vignette["entropy_tree"](vignette["train"], 40).frame.index.max() < 2**30
    assert (table.loc[30:] == table.loc[30]).all(axis=None)


@pytest.mark.parametrize("version", ["as they are", "filled and one-hot"])
def test_titanic_accuracies_are_rs(vignette, recorded, version):
    code = R_SCORES + "rowMeans(sapply(0:4, score))"
    theirs = recorded.value(code, d=vignette["versions"][version], y="survived")
    assert_allclose(vignette["codings"][version], theirs)


def test_ten_thresholds_against_trying_each(vignette):
    def spread(labels):
        return len(labels) * entr(np.bincount(labels) / max(1, len(labels))).sum()

    train = vignette["train"]
    fit, nodes = vignette["coarse_tree"](train), {1: train}
    for node, (name, n) in fit.frame[["var", "n"]].iterrows():
        rows = nodes[node]
        assert len(rows) == n
        if name != "<leaf>":
            y = (rows["type"] == "spam").to_numpy(int)
            tried = {
                (column, cut): spread(y[x < cut]) + spread(y[x >= cut])
                for column, x in zip(rows.columns[:-1], rows.iloc[:, :-1].to_numpy().T, strict=True)
                for cut in np.linspace(x.min() + 1e-5, x.max() - 1e-5, 10)
            }
            best, cut = pd.Series(tried).idxmin()
            assert name == best
            nodes[2 * node], nodes[2 * node + 1] = rows[rows[best] < cut], rows[rows[best] >= cut]
    assert len(nodes) == 15


def test_pictures(vignette):
    assert vignette.pictures() == {"tree", "titanic", "titanic-one-hot", "depth"}
