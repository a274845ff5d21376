"""Export the bundled data sets from the installed R packages: ``python -m tools.export_datasets``."""

import json
from pathlib import Path

import pandas as pd
import pyreadstat

from tests.oracle.session import Session

ROOT = Path(__file__).parents[1]
BUNDLED = {
    "car.test.frame": "rpart",
    "car90": "rpart",
    "cu.summary": "rpart",
    "kyphosis": "rpart",
    "ptitanic": "rpart.plot",
    "solder": "rpart",
    "solder.balance": "rpart",
    "stagec": "rpart",
}


def fetch(r, name, package):
    """The table, with numbers as text that reads back exactly, and what is needed to type its columns."""
    r.value(f"data({name.removesuffix('.balance')}, package='{package}'); d <- {name}; NULL")
    table, types = {}, {}
    for column, values in r.value("d").items():
        x = f"d[['{column}']]"
        if levels := r.value(f"levels({x})"):
            table[column] = values
            types[column] = {"levels": levels, "ordered": bool(r.value(f"is.ordered({x})")[0])}
        else:
            table[column] = [repr(v).removesuffix(".0") if v == v else None for v in values.tolist()]
            types[column] = "int64" if r.value(f"is.integer({x}) && !anyNA({x})")[0] else "float64"
    return pd.DataFrame(table, index=r.value("row.names(d)")), types


def write_survey(r, path):
    """The survey package's extract of NHANES, as an SPSS file with the meanings that its help page gives."""
    r.value("data(nhanes, package='survey'); nhanes$agecat <- as.numeric(nhanes$agecat); NULL")
    table = pd.DataFrame(r.value("nhanes")).fillna({"HI_CHOL": 9})
    pyreadstat.write_sav(
        table,
        str(path),
        column_labels={
            "SDMVPSU": "Primary sampling unit",
            "SDMVSTRA": "Stratum",
            "WTMEC2YR": "Sampling weight",
            "HI_CHOL": "Is total cholesterol over 240 mg/dl?",
            "race": "Race and Hispanic origin",
            "agecat": "Age group",
            "RIAGENDR": "Sex",
        },
        variable_value_labels={
            "HI_CHOL": {0: "No", 1: "Yes", 9: "Not measured"},
            "race": {1: "Hispanic", 2: "White, not Hispanic", 3: "Black, not Hispanic", 4: "Other"},
            "agecat": {1: "19 or under", 2: "20 to 39", 3: "40 to 59", 4: "60 or over"},
            "RIAGENDR": {1: "Male", 2: "Female"},
        },
        missing_ranges={"HI_CHOL": [9]},
        row_compress=True,
    )


def main():
    r, folder, entries = Session(), ROOT / "pyrpart" / "datasets", []
    for name, package in BUNDLED.items():
        table, types = fetch(r, name, package)
        table.to_csv(folder / f"{name}.csv", na_rep="NA", lineterminator="\n")
        columns = ",\n".join(
            f"    {json.dumps(column)}: {json.dumps(kind)}" for column, kind in types.items()
        )
        entries.append(f'  "{name}": {{\n{columns}\n  }}')
    (folder / "columns.json").write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")
    fetch(r, "spam", "kernlab")[0].to_csv(ROOT / "data" / "spam.csv", index=False, lineterminator="\n")
    write_survey(r, ROOT / "data" / "nhanes.sav")
    r.close()


if __name__ == "__main__":
    main()
