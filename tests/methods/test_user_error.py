import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyrpart import load, rpart
from tests.analysis.samples import PREDICTORS, sample_data
from tests.examples.methods import Means

DATA = sample_data(1, n=80, gaps=0)
#: A minbucket of 1 rules out the one way in which R's user-written methods differ from its own.
SETTINGS = {"minbucket": 1, "minsplit": 25, "xval": 3, "seed": 1}


class ScoredMeans(Means):
    summary = text = None

    def __init__(self):
        self.inits = 0

    def init(self, y, offset, parms, wt):
        self.inits += 1
        return y if offset is None else y - offset, {"power": 2}

    def error(self, y, prediction, parms):
        return (y - prediction) ** parms["power"]


class MeansAndSizes(ScoredMeans):
    def eval(self, y, wt, parms):
        mean, squares = Means().eval(y, wt, parms)
        return [mean, len(y)], squares

    def split(self, *arguments):
        return Means().split(*arguments)

    def error(self, y, prediction, parms):
        return (y - prediction[:, 0]) ** 2


def grow(method, **arguments):
    return rpart(f"y ~ offset(shift) + {PREDICTORS}", DATA, method=method, **SETTINGS, **arguments)


@pytest.mark.parametrize(("method", "weights"), [(ScoredMeans, None), (MeansAndSizes, "uneven")])
def test_squared_error_gives_anova_s_cross_validation(method, weights):
    own = grow(method(), weights=weights)
    anova = grow("anova", weights=weights)
    assert_allclose(own.cptable, anova.cptable)
    assert own.prune("1se").where.equals(anova.prune("1se").where)
    assert own.plotcp().lines
    new = sample_data(2)
    assert own.evaluate(new, weights=1).mean_error == pytest.approx(anova.evaluate(new, weights=1).rmse ** 2)
    assert_allclose(own.cross_validate(2, seed=1).cptable, anova.cross_validate(2, seed=1).cptable)
    assert_allclose(own.depth_curve(depths=2, seed=1).table, anova.depth_curve(depths=2, seed=1).table)


def test_init_runs_once():
    method = ScoredMeans()
    fit = grow(method)
    assert_allclose(fit.y, DATA["y"] - DATA["shift"])
    fit.prune("min").residuals()
    fit.xpred(3, seed=1)
    fit.evaluate()
    fit.cross_validate(2, seed=1)
    fit.depth_curve(depths=2, seed=1)
    assert method.inits == 1
    fit.evaluate(sample_data(2))
    assert method.inits == 2
    assert_allclose(pickle.loads(pickle.dumps(fit)).residuals(), fit.residuals())


@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: fit.plotcp(),
        lambda fit: fit.rsq(),
        lambda fit: fit.prune("1se"),
        lambda fit: fit.evaluate(),
        lambda fit: fit.cross_validate(),
        lambda fit: fit.depth_curve(),
    ],
)
def test_without_an_error_the_message_asks_for_one(verb):
    with pytest.raises(ValueError, match=r"adding to the method a function error\(y, prediction, parms\)"):
        verb(grow(Means()))


def test_a_file_keeps_the_cross_validation_but_not_the_function(tmp_path):
    fit = grow(ScoredMeans())
    fit.save(tmp_path / "fit.json")
    loaded = load(tmp_path / "fit.json")
    for drawn, expected in zip(loaded.plotcp().lines, fit.plotcp().lines, strict=True):
        assert_allclose(drawn.get_ydata(), expected.get_ydata())
    assert loaded.prune("1se").frame.index.equals(fit.prune("1se").frame.index)
    with pytest.raises(ValueError, match="A file holds no code"):
        loaded.evaluate(DATA)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (lambda y, prediction, parms: np.sum(y), "a number for each of 80 rows"),
        (lambda y, prediction, parms: y * np.nan, "must not be NaN, which fails in rows 0, 1"),
    ],
)
def test_a_faulty_error_function(error, message):
    with pytest.raises(ValueError, match=message):
        grow({"eval": Means().eval, "split": Means().split, "error": error})
