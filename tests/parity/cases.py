"""Fits to compare with R: seeded random ones, and public data sets."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

METHODS = ("anova", "class", "poisson", "exp")


@dataclass
class Case:
    formula: str
    data: pd.DataFrame
    arguments: dict = field(default_factory=dict)
    seed: int = 1
    #: Rows to predict, by default the training data.
    newdata: pd.DataFrame | None = None


def _predictor(rng, n):
    kind = rng.choice(
        ["normal", "rounded", "integer", "binary", "logical", "factor", "ordered", "text", "skewed"]
    )
    if kind in ("factor", "ordered", "text"):
        levels = list("abcdefghi")[: rng.integers(2, 10)]
        values = rng.choice(levels, n, p=rng.dirichlet(np.ones(len(levels))))
        if kind == "text":
            return pd.Series(values, dtype=object)
        return pd.Series(pd.Categorical(values, rng.permutation(levels), ordered=kind == "ordered"))
    draw = {
        "normal": lambda: rng.normal(size=n),
        "rounded": lambda: rng.normal(size=n).round(1),
        "integer": lambda: rng.integers(-2, rng.integers(1, 12), n),
        "binary": lambda: rng.integers(0, 2, n),
        "logical": lambda: pd.array(rng.random(n) < 0.4, "boolean"),
        "skewed": lambda: (rng.exponential(100, n) * (rng.random(n) < 0.5)).round(),
    }
    return pd.Series(draw[kind]())


def _signal(rng, data):
    signal = rng.normal(size=len(data)) * rng.choice([0.1, 0.5, 2])
    for _, column in data.items():
        codes, distinct = pd.factorize(column, sort=True)
        effects = rng.normal(size=len(distinct)) if len(distinct) < 10 else np.linspace(-1, 1, len(distinct))
        signal += effects[codes] * rng.choice([0, 0.5, 1])
    return signal


def _classes(rng, data, signal, arguments):
    count = rng.choice([2, 2, 3, 4, 6])
    edges = np.quantile(signal, np.sort(rng.uniform(0.1, 0.9, count - 1)))
    codes = rng.permutation(count)[np.searchsorted(edges, signal)]
    codes[:count] = np.arange(count)
    data["y"] = codes * 2 if rng.random() < 0.2 else pd.Categorical.from_codes(codes, list("UVWXYZ")[:count])
    parms = {}
    if rng.random() < 0.4:
        parms["split"] = "information"
    if rng.random() < 0.25:
        # Sixty-fourths sum to exactly 1, as R demands.
        prior = (1 + rng.multinomial(64 - count, np.ones(count) / count)) / 64
        if count > 2 and prior[0] > prior[1] + 1 / 16:
            prior[:2] = 0, prior[:2].sum()
        parms["prior"] = prior.tolist()
    if rng.random() < 0.25:
        loss = rng.choice([1, 2, 5, 0.3], (count, count)) * (1 - np.eye(count))
        parms["loss"] = (loss if rng.random() < 0.5 else np.maximum(loss, loss.T)).tolist()
    if parms:
        arguments["parms"] = parms


def _response(rng, method, data, arguments):
    """Add the response's columns, and give its side of the formula."""
    signal, n = _signal(rng, data), len(data)
    if method == "anova":
        data["y"] = [signal, signal.round(), signal.round(1), 1.0 * (signal > 0), signal * 1e4 + 1e7][
            rng.integers(5)
        ]
        return "y"
    if method == "class":
        _classes(rng, data, signal, arguments)
        return "y"
    if rng.random() < 0.4:
        arguments["parms"] = [
            {"shrink": 0.5},
            {"shrink": 3},
            {"method": "sqrt"},
            {"method": "sqrt", "shrink": 1},
        ][rng.integers(4)]
    if method == "poisson":
        data["t"] = rng.uniform(0.5, 3, n).round(rng.choice([0, 2])) + 0.5
        data["y"] = rng.poisson(data["t"] * np.exp(signal.clip(-3, 3) / 2))
        return rng.choice(["y", "cbind(t, y)"])
    time = rng.exponential(5 * np.exp(signal.clip(-3, 3) / 2))
    data["t"], data["y"] = (
        [time, np.ceil(time), time.round(1) + 0.1][rng.integers(3)],
        1 * (rng.random(n) < 0.7),
    )
    return rng.choice(["Surv(t, y)", "Surv(t, y == 1)", "Surv(t, y + 1)"])


def _settings(rng, n):
    choices = {
        "minsplit": (0.6, [2, 3, 5, 10, 30]),
        "minbucket": (0.35, [1, 1, 2, 2.5, 5]),
        "cp": (0.7, [0, 0, 0.001, 0.005, 0.03, -np.inf, -1]),
        "maxcompete": (0.2, [0, 1, 10]),
        "maxsurrogate": (0.2, [0, 1, 2, 10]),
        "usesurrogate": (0.2, [0, 1]),
        "surrogatestyle": (0.25, [1]),
        "maxdepth": (0.2, [1, 2, 4, 8]),
        "xval": (0.4, [0, 1, 2, 5, min(n, 30)]),
    }
    return {
        name: values[rng.integers(len(values))]
        for name, (chance, values) in choices.items()
        if rng.random() < chance
    }


def _avoid_faults_of_r(data, arguments):
    """Steer clear of two faults that corrupt R's folds unseen. test_differences.py covers both."""
    if arguments["method"] == "anova" and arguments.get("cp", 0) < 0 and not data["y"].is_unique:
        arguments["cp"] = 0  # Below that, noise in a constant node scores Inf, and no later split counts.
    if arguments.get("parms") == {"method": "sqrt"} and "w" in data:
        data["w"] = data["w"].replace(0, 1)  # Without shrinkage, a zero weight can make a risk NaN.


def random_case(seed, sizes=(12, 25, 60, 60, 150, 150, 400, 1500)):
    """Heavy ties, missing values, weights, factors and deep trees, with every method and option."""
    rng, method = np.random.default_rng(seed), METHODS[seed % 4]
    n, p = int(rng.choice(sizes)), rng.integers(1, 9)
    data = pd.DataFrame({f"x{j}": _predictor(rng, n) for j in range(p)})
    if rng.random() < 0.2:
        data["twin"] = data["x0"]
    terms, arguments = list(data), {"method": method}
    left = _response(rng, method, data, arguments)

    newdata = data.copy()
    if rng.random() < 0.5:
        for name in terms:
            data[name] = data[name].mask(rng.random(n) < rng.choice([0, 0.05, 0.3]))
        if method != "class" and rng.random() < 0.3:
            data["y"] = data["y"].mask(rng.random(n) < 0.05)
    for name in terms:
        drawn = data[name].iloc[rng.integers(n, size=n)].reset_index(drop=True)
        newdata[name] = drawn.mask(rng.random(n) < 0.15)
    if rng.random() < 0.4:
        data["w"] = [rng.integers(1, 4, n), rng.uniform(1, 3, n), rng.integers(0, 4, n) * 1.1][
            rng.integers(3)
        ]
        data.loc[:5, "w"] += 1
        arguments["weights"] = "w"
    if method != "class" and rng.random() < 0.15:
        data["o"] = newdata["o"] = rng.normal(size=n).round(2)
        terms.append("offset(o)")
    if rng.random() < 0.15:
        arguments["cost"] = rng.choice([0.5, 1, 2, 3.3], len(set(terms) - {"offset(o)"})).tolist()
    if n > 100 and rng.random() < 0.15:
        data["keep"] = rng.random(n) + (np.arange(n) < 6)
        arguments["subset"] = "keep > 0.2"
    if n > 100 and method != "class" and rng.random() < 0.1:
        arguments["na_action"] = rng.choice(["omit", "exclude"]).item()
    arguments.update(_settings(rng, n))
    _avoid_faults_of_r(data, arguments)
    if "subset" not in arguments and rng.random() < 0.1:
        arguments["xval"] = rng.permutation(np.arange(n) % 3 + 1)
    return Case(f"{left} ~ {' + '.join(terms)}", data, arguments, seed, newdata)


def tied_case(seed, sizes=(600, 2400, 2400, 13000)):
    """A table large enough to be grown from sums, in which rounding has to settle many choices.

    Each row has a mirror image, so that cuts tie in pairs. Predictors have twins, and levels equal means.
    ``fine`` has too many values for a bin each, and small nodes hand it over to the sorted rows.
    """
    rng = np.random.default_rng(seed)
    method = METHODS[seed % 4]
    half = int(rng.choice(sizes)) // 2
    data = pd.DataFrame(
        {
            "few": rng.integers(-4, 5, half) * 0.1,
            "some": rng.integers(0, 70, half),
            "fine": rng.normal(size=half).round(rng.choice([2, 3, 12]))
            * (rng.random(half) < rng.choice([0.6, 1])),
            "level": rng.integers(0, rng.choice([2, 6]), half),
        }
    )
    arguments = {"method": method}
    left = _response(rng, method, data, arguments)
    if rng.random() < 0.5:
        data["w"] = [np.full(half, 0.1), rng.integers(0, 3, half) * 1.1, rng.integers(1, 4, half)][
            rng.integers(3)
        ]
        data.loc[:5, "w"] += 1
        arguments["weights"] = "w"
    mirror = data.assign(few=-data["few"], fine=-data["fine"], level=data["level"] + 6)
    if rng.random() < 0.3:
        mirror["some"] = rng.permutation(mirror["some"])
    data = pd.concat([data, mirror], ignore_index=True)
    data["level"] = pd.Categorical(data["level"].map("level {:02}".format))
    data["some_twin"] = -data["some"] * 0.3
    data["fine_twin"] = data["fine"].abs().round(1)
    data["level_twin"] = data["level"].cat.reorder_categories(data["level"].cat.categories[::-1])
    terms = rng.permutation(["few", "some", "fine", "level", "some_twin", "fine_twin", "level_twin"])
    terms = terms[: rng.integers(3, 8)].tolist()
    for name in terms:
        data[name] = data[name].mask(rng.random(len(data)) < rng.choice([0, 0, 0, 0.02, 0.3]))
    arguments.update(_settings(rng, len(data)))
    arguments["cp"] = rng.choice([0.01, 0.002, 0.0003, 1e-6]).item()
    _avoid_faults_of_r(data, arguments)
    if rng.random() < 0.5:
        # A row and its mirror image are held out together, so the folds have ties too.
        arguments["xval"] = np.tile(rng.permutation(half) % 4 + 1, 2)
    return Case(f"{left} ~ {' + '.join(terms)}", data, arguments, seed)


#: R's expression for each data set, and a formula.
PUBLIC = [
    ("kyphosis", "Kyphosis ~ ."),
    ("cu.summary", "Price ~ ."),
    ("cu.summary", "Reliability ~ ."),
    ("car.test.frame", "Mileage ~ ."),
    ("car90[!names(car90) %in% c('Rim', 'Tires', 'Model2')]", "Price ~ ."),
    ("solder", "skips ~ ."),
    ("solder.balance", "cbind(Panel, skips) ~ Opening + Solder + Mask + PadType"),
    ("stagec", "Surv(pgtime, pgstat) ~ ."),
    ("ptitanic", "survived ~ ."),
    ("iris", "Species ~ ."),
    ("iris", "Sepal.Length ~ ."),
    ("mtcars", "mpg ~ ."),
    ("airquality", "Ozone ~ ."),
    ("swiss", "Fertility ~ ."),
    ("quakes", "mag ~ ."),
    ("esoph", "cbind(ncases + ncontrols, ncases) ~ agegp + alcgp + tobgp"),
    ("warpbreaks", "breaks ~ ."),
    ("infert", "factor(case) ~ . - stratum"),
    ("as.data.frame(ChickWeight)", "weight ~ Time + Diet"),
    ("MASS::Boston", "log(medv) ~ ."),
    ("MASS::fgl", "type ~ ."),
    ("MASS::Pima.tr2", "type ~ ."),
    ("MASS::biopsy[-1]", "class ~ ."),
    ("MASS::survey", "Smoke ~ ."),
    ("MASS::Cars93[-c(1, 2, 27)]", "Type ~ ."),
    ("MASS::Insurance", "cbind(Holders, Claims) ~ ."),
    ("MASS::birthwt", "bwt ~ . - low"),
    (
        "MASS::Aids2[MASS::Aids2$death > MASS::Aids2$diag, ]",
        "Surv(death - diag, status == 'D') ~ state + sex + T.categ + age",
    ),
    ("survival::lung", "Surv(time, status) ~ ."),
    ("survival::veteran", "Surv(time, status) ~ ."),
    ("survival::pbc[-1]", "Surv(time, status == 2) ~ ."),
    ("survival::rotterdam", "Surv(dtime, death) ~ age + meno + size + grade + nodes + pgr + er"),
    ("get(data(Sonar, package = 'mlbench'))", "Class ~ ."),
    ("get(data(Soybean, package = 'mlbench'))", "Class ~ ."),
    ("get(data(HouseVotes84, package = 'mlbench'))", "Class ~ ."),
    ("get(data(Vehicle, package = 'mlbench'))", "Class ~ ."),
    ("get(data(Zoo, package = 'mlbench'))", "type ~ ."),
    ("get(data(Servo, package = 'mlbench'))", "Class ~ ."),
    ("get(data(Ozone, package = 'mlbench'))", "V4 ~ ."),
    ("get(data(spam, package = 'kernlab'))", "type ~ ."),
]


def public_data(r, expression):
    """A data frame from R, with its factors."""
    columns = r.value(
        f"lapply({expression}, function(x) list(values = if (is.character(x)) x else as.numeric(x),"
        " levels = levels(x), ordered = is.ordered(x)))"
    )
    for name, column in columns.items():
        values = column["values"]
        if column["levels"] is not None:
            codes = np.nan_to_num(values).astype(int) - 1
            values = pd.Categorical.from_codes(codes, column["levels"], bool(column["ordered"][0]))
        columns[name] = values
    return pd.DataFrame(columns)
