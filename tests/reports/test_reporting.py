"""What a report says."""

import re
from collections import Counter
from dataclasses import replace
from html import unescape

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyrpart as rp
from pyrpart import datasets, rpart
from pyrpart.analysis.survival.compare_survival import compare_survival
from pyrpart.reports import figures
from tests.analysis.samples import sample_data, sample_fit
from tests.reports.reading_reports import Page, squeezed


@pytest.fixture(scope="module")
def titanic():
    return datasets.load("ptitanic")


def test_the_figures_of_a_report_on_new_data(page, titanic):
    train = titanic[::2]
    test = titanic[1::2]
    fit = rpart("survived ~ sex + age", train, seed=7).prune(nsplit=1)
    made = page(fit, test, title="Who lived", notes="First.\r\n\r\nSecond.")
    trained, tested = (
        (part["sex"] == "female") == (part["survived"] == "survived") for part in (train, test)
    )
    limits = "{:.1%} to {:.1%}".format(*stats.binomtest(tested.sum(), len(test)).proportion_ci())
    died = (test["survived"] == "died").mean()
    assert ["Accuracy", f"{tested.mean():.1%}", limits, f"{died:.1%}", f"{trained.mean():.1%}"] in made.rows
    assert f"accuracy is {tested.mean():.1%} (95% interval {limits}), against {died:.1%} with no" in made.text
    men = test[test["sex"] == "male"]
    [row] = [row for row in made.rows if row[:2] == ["2", "sex is male"]]
    assert row[2:7:2] == [str(len(men)), "died", f"{(men['survived'] == 'survived').mean():.1%}"]
    [row] = [row for row in made.rows if row[0].startswith("This tree")]
    assert row[1] == "2" and row[3] == f"{fit.cptable['xerror'].iloc[-1]:.3f}"
    assert "Who lived" in made.text and '<p class="body">Second.</p>' in made.html
    assert "set.seed(7)" in made.text and "seed 7;" in made.text and "Appendix" not in made.text


def test_without_new_data_the_figures_are_cross_validated_and_corrected(page):
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(300, 6)), columns=list("yabcde"))
    fit = rpart("y > 0 ~ .", data, method="class", seed=1)
    made = page(fit)
    honest, flattered = (rp.evaluate(fit, xval=xval).auc for xval in (10, None))
    assert honest < 0.6 < 0.7 < flattered
    assert ["Measure", "Cross-validated", "With no split", "Training data"] in made.rows
    assert ["AUC", f"{honest:.3f}", "0.500", f"{flattered:.3f}"] in made.rows
    assert made.text.count(f"{flattered:.3f}") == 1 and f"Gini index is {2 * honest - 1:.3f}" in made.text
    leaves = rp.leaf_report(fit)
    observed, corrected, lower, upper = leaves[["observed", "corrected", "lower", "upper"]].iloc[0]
    assert [f"{observed:.1%}", f"{corrected:.1%}", f"{lower:.1%} to {upper:.1%}"] in [
        row[-3:] for row in made.rows
    ]


def test_an_interval_that_leaves_out_the_observed_value_is_explained(page):
    noise = pd.DataFrame(np.random.default_rng(3).normal(size=(400, 30))).add_prefix("x")
    fit = rpart("x0 ~ .", noise, xval=0)
    outside = rp.leaf_report(fit).query("observed < lower or observed > upper").index
    text = page(fit, sections="leaves").text
    named = re.search(r"In nodes? (.*?) the interval leaves out the observed value", text)[1]
    assert re.findall(r"\d+", named)[:7] == [*map(str, outside[:7])]


def test_the_rows_are_described_without_any_one_rows_value(page):
    rng = np.random.default_rng(1)

    def rows(n):
        town = np.append("Ada's farm", rng.choice(["Leeds", "York"], n - 1))
        age = np.append([np.nan] * 3, rng.normal(50, 10, n - 3))
        y = 10 * (age > 50) + 20 * (town == "York") + rng.normal(size=n)
        return pd.DataFrame({"y": y, "age": age, "town": town, "unused": 1.0})

    old, new = rows(200), rows(100)
    made = page(rpart("y ~ .", old, xval=0), new, sections="data")
    york = [(each["town"] == "York").sum() for each in (old, new)]
    assert made.rows[:2] == [["Variable", "Training data", "New data"], ["Rows", "200", "100"]]
    assert ["York", f"{york[0]} ({york[0] / 200:.1%})", f"{york[1]} ({york[1] / 100:.1%})"] in made.rows
    assert ["1 other level", "1 (0.5%)", "1 (1.0%)"] in made.rows
    assert made.rows[-1] == ["Missing", "3 (1.5%)", "3 (3.0%)"]
    shown = [[*map(float, re.findall(r"[\d.]+", cell))] for cell in made.rows[-2][1:]]
    assert np.allclose(shown, [[each["age"].mean(), each["age"].std()] for each in (old, new)], atol=0.05)
    assert "Ada" not in made.text and "unused" not in made.text
    assert ["y, mean (SD)", "–"] in [row[::2] for row in page(rpart("y ~ .", old), new[:4]).rows]


def test_the_clients_words(page, titanic):
    data = titanic.assign(
        pclass=titanic["pclass"].cat.rename_categories(["First, upper", "Second", "Third"]).cat.as_ordered()
    )
    labels = {"survived": "Did they live?", "pclass": "Which class, of three?", "sex": "Sex"}
    fit = rpart("survived ~ sex + pclass", data, variable_labels=labels, xval=0, cp=-1)
    text = page(fit).text.partition("The recipe for this tree")[0]
    assert (
        "Classification tree for “Did they live?”" in text and "by Sex and “Which class, of three?”." in text
    )
    assert "“Which class, of three?” is “First, upper”" in text
    assert "levels of “Which class, of three?” were taken as ordered" in text and "pclass" not in text


def test_leaves_that_are_far_from_zero_still_differ(page):
    data = {"year": 2019 + 0.3 * (np.arange(40) >= 20), "x": range(40)}
    words = page(rpart("year ~ x", data, xval=0), sections="summary").text
    assert "highest at 2,019.30" in words and "lowest at 2,019.00" in words


def test_the_writer_chooses_the_sections(page, titanic):
    fit = rpart("survived ~ sex", titanic, xval=0)
    made = page(fit, sections=["appendix", "tree"])
    assert re.findall("<h2 id=.(.*?).>", made.html) == ["appendix-r-s-summary", "the-tree"]
    assert squeezed(str(rp.summary(fit))) in made.text
    assert page(fit, sections="all").tags["h2"] == page(fit).tags["h2"] + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sections": ["summary", "leafs"]}, "leaves"),
        ({"sections": []}, "at least one"),
        ({"times": [1]}, "times is for a tree whose response is Surv"),
        ({"reference": 2}, "reference is for"),
        ({"by": "ag"}, "Did you mean 'age'"),
    ],
)
def test_arguments_that_cannot_be_meant(page, titanic, options, message):
    with pytest.raises(ValueError, match=message):
        page(rpart("survived ~ sex + age", titanic, xval=0), **options)


def test_subgroups(page, titanic):
    test = titanic[1::2]
    made = page(rpart("survived ~ sex", titanic[::2], xval=0), test, by="pclass", sections="subgroups")
    third = test[test["pclass"] == "3rd"]
    lived, women = (third["survived"] == "survived").mean(), (third["sex"] == "female").mean()
    row = next(row for row in made.rows if row[0] == "3rd")
    assert row[1:3] == [str(len(third)), f"{lived:.1%}"] and row[4] == f"{women:.1%}"


def test_the_event_is_the_subject_throughout(page, titanic):
    made = page(rpart("survived ~ sex", titanic, xval=0), event="died")
    died = titanic["survived"] == "died"
    men = titanic["sex"] == "male"
    assert f"chance of “died” is highest at {died[men].mean():.1%} in node 2 (843 training rows" in made.text
    assert f"{men.mean():.1%} of the rows with the highest predictions account for 84." in made.text
    assert ["Sensitivity", f"{men[died].mean():.1%}", "100.0%", f"{men[died].mean():.1%}"] in made.rows
    assert "died (AUC" in made.text and "“survived”" not in made.text


def test_with_a_loss_matrix_the_loss_is_the_headline_and_cut_offs_are_shown(page, titanic):
    test = titanic[1::2]
    fit = rpart("survived ~ sex + pclass + age", titanic[::2], parms={"loss": [[0, 1], [2, 0]]}, xval=0)
    made = page(fit, test)
    lived = test["survived"] == "survived"

    def loss(flagged):
        return ((flagged != lived) * (1 + lived)).mean()

    assert f"the mean loss is {loss(fit.predict(test, type='class') == 'survived'):.3f}" in made.text
    assert ["survived", "2", "0"] in made.rows
    start = made.rows.index(["Cut-off", "Flagged", "Sensitivity", "Specificity", "Precision", "Mean loss"])
    for cut_off, share, *_, mean_loss in made.rows[start + 2 : start + 5]:
        flagged = fit.predict(test)["survived"] >= float(cut_off[:-1]) / 100
        assert (share, mean_loss) == (f"{flagged.mean():.1%}", f"{loss(flagged):.3f}")


@pytest.mark.parametrize("cost", [2, 100])
def test_a_probability_tree_with_a_loss_matrix_opens_with_its_loss(summary, titanic, cost):
    """At the higher cost, both leaves predict "survived"."""
    train, test = titanic[::2], titanic[1::2]
    fit = rpart("survived ~ sex", train, method="probability", parms={"loss": [[0, 1], [cost, 0]]}, xval=0)
    lived = test["survived"] == "survived"
    losses = []
    for groups in ("sex", "all"):
        chance = train.assign(all=1, y=train["survived"] == "survived").groupby(groups, observed=True)["y"]
        flagged = test.assign(all=1)[groups].map(chance.mean()).astype(float) > 1 / (1 + cost)
        losses.append(((flagged != lived) * np.where(lived, cost, 1)).mean())
    words = summary(fit, test)
    assert "the mean loss is {:.3f}, against {:.3f} with no split".format(*losses) in words
    assert "the AUC is" in words and "the Brier score is" in words


@pytest.mark.parametrize(
    ("kind", "name", "other"), [(bool, "True", "TRUE|FALSE"), (float, "1", r"1\.0[^\d%]")]
)
def test_a_class_has_one_name_throughout(page, titanic, kind, name, other):
    data = titanic.assign(survived=(titanic["survived"] == "survived").astype(kind))
    fit = rpart("survived ~ sex", data[::2], method="class", parms={"loss": [[0, 1], [2, 0]]}, xval=0)
    made = page(fit, data[1::2], event=kind(1))
    assert f"chance of “{name}”" in made.text and f"Probability of {name}" in made.text
    # In the tables of the data, of the observed and predicted classes, and of the losses.
    assert [row[0] for row in made.rows].count(name) == 3
    assert not re.search(other, made.text.replace("byrow = TRUE", ""))
    assert f"Probability of “{name}”" in fit.explore().html


def test_the_appendix_spells_the_classes_as_r_does(page, titanic):
    fit = rpart("survived == 'died' ~ sex", titanic, method="class", xval=0)
    assert "predicted class=TRUE" in page(fit, sections="appendix").text


def test_under_priors_observed_still_means_the_rows(page, titanic):
    test = titanic[1::2]
    made = page(rpart("survived ~ sex", titanic[::2], parms={"prior": [0.3, 0.7]}, xval=0), test)
    share = f"{(test.loc[test['sex'] == 'female', 'survived'] == 'survived').mean():.1%}"
    assert f"{share} observed in the new data" in made.text and "“survived”, under the priors," in made.text
    headings = next(row for row in made.rows if "Predicted, under priors" in row)
    assert made.rows[made.rows.index(headings) + 2][headings.index("Observed")] == share


def test_with_several_classes_each_leaf_has_them_all(page, titanic):
    made = page(rpart("pclass ~ age", titanic.dropna(), maxdepth=1, xval=0), sections="leaves")
    [rule] = [row[1] for row in made.rows if row[0] == "2" and "age" in row[1]]
    shares = titanic.dropna().query(rule)["pclass"].value_counts(normalize=True, sort=False)
    assert ["Node", "1st", "2nd", "3rd"] in made.rows and ["2", *map("{:.1%}".format, shares)] in made.rows


def test_a_rare_event_is_sent_to_a_probability_tree_which_shows_no_classes(page):
    data = {
        "x": np.arange(1000) // 500,
        "y": np.where(np.arange(1000) % np.repeat([50, 5], 500), "no", "yes"),
    }
    with pytest.warns(rp.RpartWarning, match="no split"):
        fit = rpart("y ~ x", data)
    assert 'method="probability") also counts a change in the chances. It grows 2 leaves' in page(fit).text
    made = page(rpart("y ~ x", data, method="probability", seed=1))
    assert "highest at 20.0%" in made.text and "the Brier score is" in made.text
    assert "The tree predicts better" in made.text and not re.search("Accuracy|Predicted class", made.text)


def test_the_printed_recipe_gives_the_tree_in_r(page, recorded):
    solder = datasets.load("solder.balance").rename(columns={"Opening": "size of the  opening"})
    terms = " + ".join(["Solder", "Mask", "PadType", "Panel", *["`size of the  opening`"] * 4])
    fit = rpart(f"skips ~ {terms}", solder, cp=0.0001, seed=1).prune(nsplit=23)
    recipe = unescape(re.search("(?s)<pre>(.*?)</pre>", page(fit, sections="recipe").html)[1])
    code = f"""
        solder <- solder.balance; names(solder)[1] <- "size of the  opening"
        as.numeric(row.names({{{recipe}}}$frame))"""
    assert recorded.value(code).tolist() == fit.frame.index.tolist()


def test_a_pruned_fit_shows_the_sizes_that_it_was_chosen_from(page, titanic):
    made = page(rpart("survived ~ .", titanic, cp=0.001, seed=1).prune("1se"))
    sizes = [row[:2] for row in made.rows]
    assert [
        "Least cross-validated error; as grown",
        "19",
    ] in sizes and "pruned by the one-standard-error" in made.text
    assert ["This tree; smallest within one standard error", "6"] in sizes


def test_a_table_that_was_cut_short_names_no_best_size(page):
    made = page(
        replace(
            rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=1).prune(nsplit=1), unpruned_cp_table=None
        )
    )
    assert "cut short by the pruning" in made.text and "one standard error" not in made.text


def test_the_survival_tables(page):
    stagec = datasets.load("stagec")
    test = stagec[1::2]
    fit = rpart("Surv(pgtime, pgstat) ~ grade", stagec[::2], maxdepth=1, xval=0)
    made = page(fit, test, times=[5], time_unit="years")
    ratio, lower, upper = compare_survival(fit, test, reference=2).table.loc[
        3, ["hazard_ratio", "lower", "upper"]
    ]
    assert ratio > 1 and [f"{ratio:.2f}", f"{lower:.2f} to {upper:.2f}"] in [row[-3:-1] for row in made.rows]
    assert "At risk" in made.text and "log-rank test gives" in made.text
    assert all(f"{words} in years" in made.text for words in ("Follow-up", "Time", "Median time"))
    predicted = rp.evaluate(fit, test, times=[5]).survival.loc[(3, 5), "predicted"]
    observed = rp.survival_curves(fit, test).at([5]).loc[3].item()
    assert [f"{predicted:.1%}", f"{observed:.1%}"] in [row[3:5] for row in made.rows if row[:2] == ["3", "5"]]
    on_training = page(fit, reference=3, sections="survival")
    assert "ratios are to node 3" in on_training.text and "Corrected" in on_training.rows[0]
    assert "log-rank" not in on_training.text


def test_the_options_of_the_picture(page, titanic):
    made = page(rpart("survived ~ sex", titanic, xval=0), picture={"extra": 1, "type": 4})
    assert "died 682 161" in made.text and "Read it from the left" not in made.text


def test_splits_that_were_set_by_hand_are_named(page, titanic):
    fit = rpart("survived ~ sex", titanic, seed=1).force_split(1, "sex == 'male'")
    made = page(fit)
    assert "1 split was set by hand: sex == 'male' at node 1." in made.text
    assert "cross-validated errors are too low" in made.text


@pytest.mark.parametrize("name", ["offset", "priors and losses", "poisson", "start and stop"])
def test_the_page_stands_alone_and_holds_no_rows(name, whole_page):
    data = sample_data(1).assign(secret="Ada Lovelace").rename(index="patient-{}".format)
    made = whole_page(sample_fit(name, data, weights="uneven", xval=5, maxdepth=2))
    assert "Measured by 10-fold cross-validation" in made.text
    is_shrunk = name in ("poisson", "start and stop")
    assert ("the tree depends on their unit" if is_shrunk else "their unit does not matter") in made.text
    assert not re.search(r"patient-|Lovelace|https?:|@import|\bnan\b", made.html)
    assert not {"script", "link", "img", "image", "iframe"} & made.tags.keys()
    ids = Counter(value for key, value in made.attributes if key == "id")
    assert max(ids.values()) == 1
    links = [value for key, value in made.attributes if key in ("href", "src")]
    assert {*links, *re.findall(r"url\((.*?)\)", made.html)} <= {f"#{each}" for each in ids}


def test_names_like_tags_stay_text(whole_page):
    column = "<script>alert(1)</script>"
    response = '"><img src=x>'
    levels = ["<u>&amp;", "--><video>{{ 7 * 7 }}$x$"]
    classes = ["</table><audio>", "_<em>$_$"]
    data = pd.DataFrame({column: levels * 20, response: classes * 20})
    fit = rpart(f"`{response}` ~ .", data, parms={"prior": [0.4, 0.6], "loss": [[0, 2], [1, 0]]})
    made = whole_page(fit, data, title="<iframe>", notes="<object>")
    assert all(each in made.text for each in (column, response, *levels, *classes, "<iframe>", "<object>"))
    shown = [Page(result._repr_html_()) for result in (rp.evaluate(fit), rp.stability(fit, 2))]
    assert classes[0] in shown[0].text and column in shown[1].text
    for each in (made, *shown):
        assert not {"script", "img", "u", "video", "audio", "em", "iframe", "object"} & each.tags.keys()


def test_a_saved_model(page, tmp_path):
    stagec = datasets.load("stagec")
    rpart("Surv(pgtime, pgstat) ~ .", stagec, maxdepth=2).save(tmp_path / "fit.json")
    fit = rp.load(tmp_path / "fit.json")
    for made in (page(fit), page(fit, stagec)):
        assert "nothing more can be measured" in made.text and "oncordance" not in made.text
    with pytest.raises(ValueError, match="no rows for times"):
        page(fit, times=[1])
    made = page(fit, stagec[:100])
    assert ["Measure", "New data", "95% interval", "With no split"] in made.rows
    assert "Kaplan-Meier curves" in made.text


def test_a_model_without_its_corrections_shows_no_limits(page):
    fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"), xval=0)
    made = page(replace(fit, training=None))
    assert (
        "cannot tell whether the tree predicts better" in made.text and "There are no intervals" in made.text
    )
    assert not re.search("95%|orrected|after correction", made.text)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The tree has no split")
@pytest.mark.parametrize("y", [[0.1] * 30, ["a"] * 30, range(30)])
def test_a_tree_with_no_split(page, y):
    made = page(rpart("y ~ x", {"y": y, "x": range(30)}, cp=1))
    assert "The tree has no split" in made.text and ["1", "all rows", "30"] in [row[:3] for row in made.rows]
    assert not re.search(r"\b(nan|inf)\b", made.text)


def test_a_huge_tree_is_cut_short_and_says_so(whole_page):
    data = pd.DataFrame(np.random.default_rng(1).uniform(size=(1200, 3)), columns=list("yab"))
    made = whole_page(rpart("y ~ .", data, cp=0, minsplit=2, xval=2, seed=1, maxdepth=62), sections="all")
    for note in (
        r"The top \d levels",
        "the 200 largest of 1,200",
        "Neighbouring leaves are merged",
        "or less are left out",
    ):
        assert re.search(note, made.text)
    assert len(made.html) < 1_500_000


def test_a_snipped_tree_and_one_without_cross_validation(page):
    made = page(rpart("Kyphosis ~ .", datasets.load("kyphosis"), xval=0).snip(5))
    assert "snipped at node 5" in made.text and "no cross-validated errors" in made.text


@pytest.mark.parametrize("method", ["gamma", "tweedie"])
def test_amounts_get_the_lorenz_curve(page, method):
    data = {"y": [1, 3] * 10 + [5, 11] * 10, "x": range(40)}
    made = page(
        rpart("y ~ x", data, method=method, maxdepth=1, xval=0), data | {"y": np.add(data["y"], [1, -1] * 20)}
    )
    assert ["3", "8", "8", "20", "50.0%", "80.0%", "1.60"] in made.rows
    assert "The Gini index is 0.300" in made.text and "The Lorenz curve" in made.text


def test_a_user_written_method(page):
    means = {
        "eval": lambda y, wt, parms: (y.mean(), y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (
            abs((y - y.mean()).cumsum()[:-1]),
            -np.ones(len(y) - 1),
        ),
    }
    data = {"y": [0] * 20 + [8] * 20, "x": range(40)}
    fit = rpart("y ~ x", data, method=means)
    assert ["3", "x >= 20", "20", "50.0%", "8"] in page(fit).rows
    with pytest.raises(ValueError, match="error"):
        page(fit, data)
    scored = rpart("y ~ x", data, method=means | {"error": lambda y, prediction, parms: abs(y - prediction)})
    assert ["Mean error", "1", "3", "0"] in page(scored, {"y": [1, 7, 0, 6], "x": [0, 39, 0, 39]}).rows


def test_cuts_in_the_picture_are_those_of_the_rules():
    fit = rpart("y ~ lat", {"y": [0] * 20 + [1] * 20, "lat": 37.72999 + np.arange(40) / 4000}, xval=0)
    figure = figures.tree_figure(fit, {"type": 2}, None, on_a_page=True)[0]
    assert "lat < 37.7349" in [text.get_text() for text in figure.findobj(matplotlib.text.Text)]


@pytest.mark.parametrize("picture", [{}, {"type": 4}])
def test_cuts_select_the_new_rows_too(page, picture):
    fit = rpart("y ~ x", {"y": [0] * 20 + [1] * 20, "x": range(40)}, xval=0)
    text = page(fit, {"y": [1, 0], "x": [19.7, 3]}, picture=picture, sections=["tree", "leaves"]).text
    assert text.count("< 19.5") == 2 and "< 20" not in text


def test_the_state_of_matplotlib_is_neither_used_nor_changed(whole_page):
    fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"), maxdepth=1, xval=0)
    figures = plt.get_fignums()
    plain = whole_page(fit).html
    with plt.style.context("dark_background"):
        before = dict(matplotlib.rcParams)
        assert whole_page(fit).html == plain and dict(matplotlib.rcParams) == before
    assert plt.get_fignums() == figures


def test_an_error_that_cannot_be_measured_is_no_evidence(summary):
    stagec = datasets.load("stagec")
    fit = rpart("Surv(pgtime, pgstat) ~ grade", stagec, maxdepth=1, xval=0)
    without_baseline = replace(fit, splitter=replace(fit.splitter, baseline=None), training=None)
    with pytest.warns(rp.RpartWarning, match="baseline"):
        words = summary(without_baseline, stagec[:100])
    assert words.startswith("This report cannot tell") and "the concordance is" in words and "–" not in words
