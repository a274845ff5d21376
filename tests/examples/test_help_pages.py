"""The examples of rpart's help pages. A test's name gives the pages that have its example."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrpart as rp
from pyrpart import datasets, rpart
from tests.examples.twins import assert_drawn_as_in_r, frame_from_r

cars, kyphosis = datasets.load("car.test.frame"), datasets.load("kyphosis")
KYPHOSIS = "Kyphosis ~ Age + Number + Start"


@pytest.fixture
def auto(recorded):
    """The tree of most examples, here and in R."""
    recorded.value("cars <- car.test.frame; set.seed(1); auto <- rpart(Mileage ~ Weight, cars); NULL")
    rp.set_seed(1)
    return rpart("Mileage ~ Weight", cars)


def test_car_test_frame_print_printcp_summary(auto, recorded, printed):
    print(auto)
    rp.printcp(auto)
    print(rp.summary(auto))
    assert printed() == recorded.text("auto; printcp(auto); summary(auto)")


def test_summary_of_classes(recorded):
    fit = rpart(KYPHOSIS, data=kyphosis, seed=1)
    assert f"{rp.summary(fit)}\n" == recorded.text(
        f"set.seed(1); summary(rpart({KYPHOSIS}, data = kyphosis))"
    )


def test_car90(recorded):
    theirs = recorded.value("cbind(car90$Price, car90$Weight)")
    assert_allclose(datasets.load("car90")[["Price", "Weight"]].astype(float), theirs)


def test_cu_summary_plot(recorded):
    fit = rpart("Price ~ Mileage + Type + Country", datasets.load("cu.summary"))
    r_fit = "rpart(Price ~ Mileage + Type + Country, cu.summary)"
    assert_drawn_as_in_r(recorded, fit, r_fit, {"compress": True}, use_n=True)


@pytest.mark.parametrize(
    ("arguments", "r_arguments"),
    [
        ({}, ""),
        (
            {"parms": {"prior": [0.65, 0.35], "split": "information"}},
            ', parms = list(prior = c(0.65, 0.35), split = "information")',
        ),
        ({"control": rp.rpart_control(cp=0.05)}, ", control = rpart.control(cp = 0.05)"),
    ],
    ids=["default", "prior", "cp"],
)
def test_kyphosis_rpart(recorded, printed, arguments, r_arguments):
    fit = rpart(KYPHOSIS, data=kyphosis, seed=1, **arguments)
    print(fit)
    rp.printcp(fit)
    code = f"set.seed(1); (fit <- rpart({KYPHOSIS}, data = kyphosis{r_arguments})); printcp(fit)"
    assert printed() == recorded.text(code)
    assert_drawn_as_in_r(recorded, fit, "fit", use_n=True)


def test_meanvar(auto, recorded):
    ax, theirs = rp.meanvar(auto, log="xy"), recorded.value('meanvar(auto, log = "xy")')
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert [label.get_text() for label in ax.texts] == theirs["label"]
    assert_allclose([label.xy for label in ax.texts], np.c_[theirs["x"], theirs["y"]])


def test_path(recorded, printed):
    fit = rpart(KYPHOSIS, data=kyphosis)
    print(fit)
    paths = rp.path_rpart(fit, nodes=[11, 22])
    code = f"(fit <- rpart({KYPHOSIS}, kyphosis)); paths <- path.rpart(fit, nodes = c(11, 22))"
    assert printed() == recorded.text(code)
    assert {str(node): path for node, path in paths.items()} == recorded.value("paths")


def test_post(auto, recorded, tmp_path):
    rp.post(auto, filename=tmp_path / "pretty.ps", title=" ")
    assert (tmp_path / "pretty.ps").read_bytes().startswith(b"%!PS")
    ax = rp.post(rpart("Mileage ~ Weight + HP", cars))
    theirs = recorded.value(r"""
        postscript(path <- tempfile(), useKerning = FALSE)
        post(rpart(Mileage ~ Weight + HP, cars), filename = ""); dev.off()
        sub(".*?\\((.*)\\).*", "\\1", grep(" t$", readLines(path), value = TRUE))""")
    ours = [line for label in ax.texts for line in label.get_text().splitlines()]
    assert sorted([*ours, ax.get_title(), "|"]) == sorted(theirs)  # R writes the root's stalk as text.


def test_predict(auto, recorded):
    assert_allclose(rp.predict(auto), recorded.value("predict(auto)"))
    assert rp.predict(auto).index.tolist() == recorded.value("names(predict(auto))")
    fit = rpart(KYPHOSIS, data=kyphosis)
    recorded.value(f"fit <- rpart({KYPHOSIS}, kyphosis); NULL")
    for kind in ("prob", "vector", "matrix"):
        assert_allclose(rp.predict(fit, type=kind), recorded.value(f'predict(fit, type = "{kind}")'))
    assert rp.predict(fit, type="class").tolist() == recorded.value('predict(fit, type = "class")')


def test_predict_on_held_out_irises(recorded):
    iris = frame_from_r(recorded, "iris")
    rp.set_seed(1)
    sub = np.concatenate([rp.sample(range(start, start + 50), 25) for start in (0, 50, 100)])
    fit = rpart("Species ~ .", data=iris, subset=sub)
    code = """
        set.seed(1); sub <- c(sample(1:50, 25), sample(51:100, 25), sample(101:150, 25))
        (fit <- rpart(Species ~ ., data = iris, subset = sub))"""
    assert f"{fit}\n" == recorded.text(code)
    rest = iris.drop(sub)
    theirs = recorded.value('table(predict(fit, iris[-sub, ], type = "class"), iris$Species[-sub])')
    assert_allclose(pd.crosstab(rp.predict(fit, rest, type="class"), rest["Species"]), theirs)


def test_prune(auto, recorded, printed):
    pruned = rp.prune(auto, cp=0.1)
    print(pruned)
    rp.printcp(pruned)
    assert printed() == recorded.text("(pruned <- prune(auto, cp = 0.1)); printcp(pruned)")
    assert_drawn_as_in_r(recorded, pruned, "pruned")


def test_residuals_solder_balance(recorded):
    formula = "skips ~ Opening + Solder + Mask + PadType + Panel"
    fit = rpart(formula, data=datasets.load("solder.balance"), method="anova")
    code = f"""
        fit <- rpart({formula}, solder.balance, method = "anova")
        c(quantile(residuals(fit)), sum(residuals(fit) * 1:720), sum(predict(fit) * 1:720))"""
    residuals, place = rp.residuals(fit), np.arange(1, 721)
    ours = [*residuals.quantile([0, 0.25, 0.5, 0.75, 1]), residuals @ place, rp.predict(fit) @ place]
    assert_allclose(ours, recorded.value(code))


def test_rsq(auto, recorded, printed):
    figure = rp.rsq_rpart(auto)
    assert printed() == recorded.text("rsq.rpart(auto)")
    apparent, crossed = (line.get_ydata() for line in figure.axes[0].lines)
    assert_allclose(np.c_[apparent, crossed], recorded.value("1 - auto$cptable[, 3:4]"))


def test_snip(auto, recorded):
    """The page's own data are not in R."""
    assert f"{rp.snip_rpart(auto, toss=2)}\n" == recorded.text("snip.rpart(auto, toss = 2)")


def test_stagec(recorded):
    fit = rpart("Surv(pgtime, pgstat) ~ .", datasets.load("stagec"))
    assert f"{fit}\n" == recorded.text("rpart(Surv(pgtime, pgstat) ~ ., stagec)")


def test_text(recorded):
    fit = rpart("y ~ .", frame_from_r(recorded, "freeny"))
    assert_drawn_as_in_r(recorded, fit, "rpart(y ~ ., freeny)", use_n=True, all=True)


def test_xpred(auto, recorded):
    crossed, theirs = rp.xpred_rpart(auto), recorded.value("crossed <- xpred.rpart(auto)")
    assert_allclose(crossed, theirs)
    assert_allclose(crossed.columns, recorded.value("as.numeric(colnames(crossed))"), rtol=1e-6)
    errors = crossed.sub(cars["Mileage"], axis=0).pow(2).sum() / cars["Mileage"].var()
    assert_allclose(errors, recorded.value("colSums((crossed - cars$Mileage)^2) / var(cars$Mileage)"))
