"""A running R, with rpart, rpart.plot and survival attached."""

import base64
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("PYRPART_RSCRIPT") or shutil.which("Rscript")
#: OpenBLAS picks its arithmetic by processor, and with AVX-512 that moves the last bits of ``contr.poly``.
_PLAIN_BLAS = {"OPENBLAS_CORETYPE": "Nehalem"} if platform.machine() == "x86_64" else {}


class RError(Exception):
    """R raised an error, or died."""


def _pack(values):
    return base64.b64encode(np.asarray(values, "<f8").tobytes(order="F")).decode()


def encode(value):
    """A data frame, column, array or number, in the form that server.R reads."""
    if isinstance(value, pd.DataFrame):
        named = value.index.is_unique and not pd.api.types.is_integer_dtype(value.index)
        return {
            "type": "frame",
            "names": [str(name) for name in value.columns],
            "columns": [encode(column) for _, column in value.items()],
            "rows": [str(row) for row in value.index] if named else None,
        }
    if np.ndim(value) > 1:
        return {"type": "double", "data": _pack(value), "dim": np.shape(value)}
    column = pd.Series(value)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = np.where(column.isna(), np.nan, column.cat.codes + 1.0)
        levels = [str(level) for level in column.cat.categories]
        return {"type": "factor", "data": _pack(codes), "levels": levels, "ordered": bool(column.cat.ordered)}
    if column.dtype.kind == "M":
        seconds = (column - pd.Timestamp(0, tz="UTC" if column.dt.tz else None)).dt.total_seconds()
        return {"type": "time" if (seconds.dropna() % 86400).any() else "date", "data": _pack(seconds)}
    if column.dtype.kind in "biuf":
        kind = {"b": "logical", "f": "double"}.get(column.dtype.kind, "integer")
        return {"type": kind, "data": _pack(column.to_numpy(float, na_value=np.nan))}
    return {"type": "text", "data": [None if pd.isna(each) else str(each) for each in column]}


def decode(reply):
    """Numbers become float arrays, text and factors lists of str, and lists dicts or lists."""
    match reply["type"]:
        case "error":
            raise RError(reply["data"])
        case "list":
            items = [decode(item) for item in reply["data"]]
            return dict(zip(reply["names"], items, strict=True)) if reply["names"] else items
        case "double":
            numbers = np.frombuffer(base64.b64decode(reply["data"]), "<f8")
            numbers = np.where(np.isnan(numbers), np.nan, numbers)
            return numbers.reshape(reply["dim"], order="F") if reply["dim"] else numbers
    return list(reply["data"]) if "data" in reply else None


class Oracle:
    """Asks R. Keyword arguments become R variables before the code runs."""

    def ask(self, code, text, values):
        raise NotImplementedError

    def value(self, code, **values):
        """The value of the last expression."""
        return decode(self.ask(code, False, values))

    def text(self, code, **values):
        """What the console prints, each line ending in a newline."""
        return "".join(line + "\n" for line in decode(self.ask(code, True, values)))


class Session(Oracle):
    """One R process, started on first use and again after a crash."""

    process = None

    def ask(self, code, text, values):
        if self.process is None:
            self.process = subprocess.Popen(
                [RSCRIPT, "--vanilla", str(Path(__file__).with_name("server.R"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                env={**os.environ, "LC_ALL": "C.UTF-8", "TZ": "UTC", **_PLAIN_BLAS},
            )
        request = {"code": code, "text": text, "values": {k: encode(v) for k, v in values.items()}}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("@reply"):
                return json.loads(line.removeprefix("@reply"))
        self.close()
        raise RError("R died. It needs the packages rpart, rpart.plot, survival and jsonlite.")

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None
