import copy
import datetime
import io
import json
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from pyrpart import RpartWarning, datasets, labels, load, read_rds, rpart, rpart_plot, summary
from pyrpart.exchange import model_files
from pyrpart.exchange.model_files import save
from pyrpart.text.printouts import cp_text
from tests.exchange.saved_fits import FITS, FIXTURES, elaborate_fit, forced_fit, r_code

SWEEP = int(os.environ.get("PYRPART_SWEEP", 1))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


@pytest.fixture(scope="module")
def cars():
    return rpart("Type ~ .", datasets.load("cu.summary"), seed=1)


def assert_same(loaded, fit, data):
    assert (str(loaded), str(summary(loaded))) == (str(fit), str(summary(fit)))
    for table in "frame", "splits", "cptable":
        assert_frame_equal(getattr(loaded, table), getattr(fit, table), check_exact=True)
    assert_frame_equal(loaded.predict(data, "matrix"), fit.predict(data, "matrix"), check_exact=True)
    np.testing.assert_equal(loaded.parms, fit.parms)


@pytest.mark.filterwarnings("ignore:The tree has no split")
@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("cp", [-np.inf, 0.01, 1])
def test_round_trip(path, method, cp):
    name, formula = FITS[method]
    data = datasets.load(name)
    fit = rpart(formula, data, cp=cp, xval=2, maxdepth=4)
    for each in fit, fit.prune(0.05):
        save(each, path)
        assert_same(load(path), each, data)
        assert_same(load(path).prune(0.1), each.prune(0.1), data)
        assert_same(pickle.loads(pickle.dumps(each)), each, data)
        assert load(path).control == each.control


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize(
    ("reader", "suffix"), [(load, "-v1.json"), (load, "-v2.json"), (load, "-v3.json"), (read_rds, ".rds")]
)
def test_files_on_record_print_and_predict_as_r_does(recorded, method, reader, suffix):
    fit = reader(FIXTURES / f"{method}{suffix}")
    assert f"{fit}\n{summary(fit)}\n" == recorded.text(f"{r_code(method)}; fit; summary(fit)")
    predicted = fit.predict(datasets.load(FITS[method][0]).iloc[::9], "vector")
    assert_allclose(predicted, recorded.value("predict(fit, d[seq(1, nrow(d), 9), ], 'vector')"), rtol=1e-12)


def is_part_of(old, new):
    if isinstance(old, dict):
        return all(is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*.json")), ids=lambda file: file.stem)
def test_nothing_in_a_file_on_record_is_lost(path, file):
    save(load(file), path)
    old, new = (json.loads(each.read_text("utf-8")) for each in (file, path))
    assert new["version"] == model_files.VERSION
    labels = old["model"]["method"].get("labels", {})
    if labels.get("dtype") == "str":
        # pandas 2 calls its type for text "object".
        labels["dtype"] = str(pd.Index(["text"]).dtype)
    assert is_part_of(old["model"], new["model"])
    assert str(summary(load(path))) == str(summary(load(file)))


def test_a_file_on_record_keeps_its_forced_split_and_grown_table():
    fit, data = forced_fit()
    loaded = load(FIXTURES / "forced-v2.json")
    assert (str(loaded), loaded.call, loaded.forced) == (str(fit), fit.call, fit.forced)
    assert_frame_equal(loaded.grown_cp_table.to_frame(), fit.grown_cp_table.to_frame())
    assert_frame_equal(loaded.leaf_report(correct=False), fit.leaf_report(correct=False))
    assert loaded.leaf_report()[["corrected", "lower", "upper"]].isna().all(axis=None)
    assert_series_equal(loaded.predict(data), fit.predict(data))
    assert loaded.prune(np.inf).frame.index.tolist() == [1, 2, 4, 5, 3]
    assert loaded.snip(2).prune(np.inf).frame.index.tolist() == [1]


def test_a_pruned_file_in_version_1_knows_what_it_lacks():
    fit, data = elaborate_fit()
    old = load(FIXTURES / "pruned-v1.json")
    assert str(old) == str(fit)
    assert_frame_equal(old.predict(data), fit.predict(data))
    assert_frame_equal(old.cptable, fit.cptable)
    assert (old.seed, old.forced, old.weights_are_counts) == (None, (), False)
    assert old.grown_table_is_lost
    assert not fit.grown_table_is_lost
    assert not load(FIXTURES / "class-v1.json").grown_table_is_lost


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("method", ["anova", "class", "poisson", "gamma", "tweedie"])
def test_a_loaded_fit_reports_as_the_fresh_one_does(path, method, counts):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"lat": rng.uniform(37.7, 37.8, 300), "w": rng.integers(1, 9, 300)})
    data["y"] = 1 + np.digitize(data["lat"], [37.73, 37.76]) + rng.integers(0, 2, 300)
    fit = rpart("y ~ lat", data, "w", method=method, cp=0, seed=7, weights_are_counts=counts).prune(nsplit=2)
    save(fit, path)
    loaded = load(path)
    assert (loaded.call, loaded.seed, loaded.weights_are_counts) == (fit.call, 7, counts)
    assert "37.76" in str(loaded.rules())
    assert (str(loaded.rules()), loaded.to_dot()) == (str(fit.rules()), fit.to_dot())
    assert_frame_equal(loaded.leaf_report(), fit.leaf_report(), check_frame_type=False)


@pytest.mark.parametrize("seed", [np.int64(3), 3.0])
def test_a_seed_of_any_type_is_saved(path, seed):
    save(rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=seed), path)
    assert load(path).call.startswith("set.seed(3)\n")


def test_a_new_process_prints_the_same(path, cars):
    save(cars, path)
    code = "import sys, pyrpart; print(pyrpart.load(sys.argv[1]).summary())"
    output = subprocess.run(
        [sys.executable, "-c", code, path], capture_output=True, encoding="utf-8", check=True
    )
    assert output.stdout == f"{summary(cars)}\n"


@pytest.mark.parametrize("n", [60, 20_000])
def test_a_loaded_fit_words_its_splits_the_same(path, n):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.integers(0, 2, n).astype(float) for name in ("flag", "count", "share")})
    data["y"] = data @ [4, 2, 1]
    data.loc[n - 1, ["flag", "count", "share"]] = np.nan, 2, 0.75
    fit = rpart("y ~ .", data, minsplit=6, xval=0)
    assert [(each.whole, each.binary) for each in fit.variables] == [
        (True, True),
        (True, False),
        (False, False),
    ]
    save(fit, path)
    loaded = load(path)
    assert "flag is 0" in str(loaded.rules()) and "flag = 0" in loaded.to_dot()
    assert (str(loaded.rules()), loaded.to_dot(), loaded.to_sql()) == (
        str(fit.rules()),
        fit.to_dot(),
        fit.to_sql(),
    )


def test_a_loaded_fit_draws_the_same_picture(path, cars):
    import matplotlib.pyplot as plt

    def pixels(fit):
        figure, picture = rpart_plot(fit).figure, io.BytesIO()
        figure.savefig(picture, format="rgba")
        plt.close(figure)
        return picture.getvalue()

    save(cars, path)
    assert pixels(load(path)) == pixels(cars)


@pytest.mark.parametrize(
    "classes",
    [
        [3, 10],
        np.array([3, 10], np.uint8),
        [0.1, 2.5],
        [False, True],
        pd.array([1, 2], "Int64"),
        ["é", 'say "no"\n'],
        pd.Categorical(["low", "high"], ["low", "high", "unused"], ordered=True),
        pd.Categorical([1, "a"]),
        pd.cut([1, 5], [0, 2, np.inf]),
        pd.Categorical(pd.to_datetime(["2020-01-01", "2021-06-01"]).tz_localize("Europe/Paris")),
        pd.Categorical(pd.to_timedelta([1, 2], unit="h")),
        pd.Categorical([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]),
    ],
)
def test_classes_keep_their_type(path, classes):
    data = pd.DataFrame({"y": pd.Series(classes).repeat(15).array, "x": range(30)})
    fit = rpart("y ~ x", data, method="class", xval=0)
    save(fit, path)
    assert_series_equal(load(path).predict(data, "class"), fit.predict(data, "class"))
    assert_frame_equal(load(path).predict(data, "prob"), fit.predict(data, "prob"))


def test_dates_transforms_infinite_cuts_and_great_depth(path):
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=62), "x": np.arange(62.0) % 2})
    data["y"] = 4.0 ** np.arange(62)
    fit = rpart("y ~ day + I(1 / x)", data, cp=0, minsplit=2, maxdepth=62, xval=0)
    assert fit.tree.depth.max() > 53
    assert np.isinf(fit.tree.splits.cut).any()
    save(fit, path)
    assert_same(load(path), fit, data)
    assert labels(load(path)) == labels(fit)
    json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)


def test_a_user_written_method_leaves_its_code_behind(path):
    method = {
        "eval": lambda y, wt, parms: ([y.mean(), len(y)], y.var() * len(y)),
        "split": lambda y, wt, x, parms, continuous: (
            np.cumsum(y - y.mean())[:-1] ** 2,
            -np.ones(len(y) - 1),
        ),
    }
    data = datasets.load("car.test.frame")
    fit = rpart("Mileage ~ Weight", data, method=method)
    save(fit, path)
    assert_same(load(path), fit, data)
    with pytest.warns(RpartWarning, match="holds no code"):
        save(rpart("Mileage ~ Weight", data, method={**method, "print": lambda yval, *_: yval[:, 0]}), path)


def test_the_file_holds_no_rows(path):
    data = pd.DataFrame({"x": np.arange(5000) % 2, "y": np.arange(5000) % 2}, [f"id{i}" for i in range(5000)])
    save(rpart("y ~ x", data, weights=np.full(5000, 2.0), xval=np.arange(5000) % 3), path)
    assert path.stat().st_size < 2000
    for needs_rows in (lambda fit: fit.where), (lambda fit: fit.residuals()), (lambda fit: fit.predict()):
        with pytest.raises(ValueError, match="training rows"):
            needs_rows(load(path))


def test_a_failed_save_leaves_the_old_file(path, cars, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    path.write_text("old", "utf-8")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        save(cars, path)
    assert [(each.name, each.read_text("utf-8")) for each in path.parent.iterdir()] == [("fit.json", "old")]


def test_unusable_paths(tmp_path, cars):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        save(cars, tmp_path / "absent" / "fit.json")
    with pytest.raises(OSError, match="is a folder"):
        save(cars, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reformatting_is_not_an_edit(path, cars, encoding):
    save(cars, path)
    path.write_text(
        json.dumps(json.loads(path.read_text("utf-8")), indent=2, sort_keys=True), encoding, newline="\r\n"
    )
    assert str(load(path)) == str(cars)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 3', '"version": 4'), "Upgrade pyrpart"),
        (lambda text: text.replace("Compact", "Compacts"), "changed since it was saved"),
        (lambda text: "[1]", "not a pyrpart model"),
        (lambda text: "[" * 10**6, "not complete JSON"),
    ],
)
def test_other_files_are_refused(path, cars, change, message):
    save(cars, path)
    path.write_text(change(path.read_text("utf-8")), "utf-8")
    with pytest.raises(ValueError, match=message):
        load(path)


def test_every_truncation_is_refused(path):
    content = (FIXTURES / "class-v1.json").read_bytes().rstrip()
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut short"):
            load(path)


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setattr(model_files, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit"):
        load(FIXTURES / "class-v1.json")


def write_edited(path, saved):
    path.write_text(json.dumps(saved | {"sha256": model_files.checksum(saved["model"])}), "utf-8")


def test_a_level_that_a_grown_split_sends_must_have_a_name(path):
    saved = json.loads((FIXTURES / "grouped-v3.json").read_text("utf-8"))
    saved["model"]["recipe"]["variables"][0]["levels"][2] = None
    write_edited(path, saved)
    with pytest.raises(ValueError, match="a level of 'pclass' that has no name"):
        load(path)


def test_a_negative_probability_is_refused(path):
    saved = json.loads((FIXTURES / "class-v3.json").read_text("utf-8"))
    saved["model"]["nodes"]["value"][-2] = -1
    write_edited(path, saved)
    with pytest.raises(ValueError, match="probability is negative"):
        load(path)


def test_a_forced_split_of_an_old_file_may_send_a_level_that_has_no_name(path):
    data = pd.DataFrame({"g": pd.Categorical(list("ab" * 20), list("abc")), "y": [0, 5] * 20})
    fit = rpart("y ~ g", data, xval=0).force_split(1, "g == 'b'")
    save(fit, path)
    saved = json.loads(path.read_text("utf-8")) | {"version": 2}
    assert saved["model"]["splits"]["sides"] == [1, -1, 0]
    saved["model"]["splits"]["sides"][2] = 1
    write_edited(path, saved)
    assert load(path).predict(data).tolist() == data["y"].tolist()


def places(holder):
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(item, dict | list):
            yield from places(item)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "file", [*(f"{method}-v2.json" for method in FITS), "class-v1.json", "forced-v3.json", "grouped-v3.json"]
)
def test_an_edit_with_a_fresh_checksum_is_refused_or_gives_a_sound_model(path, file):
    rng = random.Random(0)
    data = datasets.load(FITS.get(file.partition("-")[0], FITS["anova"])[0]).iloc[::9]
    data = data[data["Type"] != "Van"] if "forced" in file else data
    data = datasets.load("ptitanic").iloc[::99] if "grouped" in file else data
    original = json.loads((FIXTURES / file).read_text("utf-8"))
    refused = 0
    odd = [None, True, -1, 0, 1, 2, 7, 300, 2**62, 10**30, 0.5, 1e308, "NaN", "-Inf", "x", "", [], [[1]], {}]
    for _ in range(150 * SWEEP):
        saved = copy.deepcopy(original)
        holder, key = rng.choice(list(places(saved["model"])))
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(odd)
        write_edited(path, saved)
        try:
            fit = load(path)
        except ValueError as error:
            assert "is not a valid model" in str(error)
            refused += 1
            continue
        assert all([str(fit), str(summary(fit)), cp_text(fit), str(fit.prune(0.1)), fit.call])
        try:
            assert fit.predict(data, "node").isin(fit.frame.index).all()
        except ValueError as error:
            assert fit.recipe != load(FIXTURES / file).recipe, error
    assert refused > 50 * SWEEP
