"""Model files: versioned JSON with a checksum."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from pyrpart.common.errors import keywords
from pyrpart.common.writing import write_file
from pyrpart.exchange.storage.consistency import MAX_BYTES
from pyrpart.exchange.storage.format import VERSION, from_plain, migrated, to_plain
from pyrpart.model.model import Model

FORMAT = "pyrpart model"


def checksum(model: Any) -> str:
    """A digest of the content, whatever the file's spacing, key order or encoding."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@keywords()
def save(fit: Model, path: str | os.PathLike[str]) -> None:
    """Write a fit to a JSON file that ``load`` reads.

    The file has exact numbers, and neither training rows nor code. It replaces an existing file
    only once it is complete.

    Parameters
    ----------
    fit : Rpart
    path : str or path

    Returns
    -------
    None

    Raises
    ------
    OSError
        If the folder does not exist, or the folder or the file is read-only.

    See Also
    --------
    load : Read the file.
    to_sql : The tree as an SQL expression.

    Notes
    -----
    The file keeps the corrections of the intervals. ``save`` works them out if nothing has asked for them
    yet.

    It does not keep a user-written method's functions or ``parms``. Such a tree loads and predicts, and
    describes its nodes in the default way. ``save`` warns if that changes the printout.

    Class labels keep their type if they are text, numbers, booleans, dates, date-times, durations or
    intervals. Other labels are saved as text, with a warning.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, load, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/kyphosis.json")
    ...     str(load(f"{folder}/kyphosis.json")) == str(fit)
    True
    """
    model = to_plain(fit)
    head = json.dumps({"format": FORMAT, "version": VERSION, "sha256": checksum(model)})
    parts = ",\n".join(f' "{name}": {json.dumps(part, allow_nan=False)}' for name, part in model.items())
    content = f'{head[:-1]}, "model": {{\n{parts}\n}}}}\n'.encode()
    if len(content) > MAX_BYTES:
        raise ValueError(
            f"This model needs more than the limit of {MAX_BYTES:,} bytes. Prune it, or pickle it."
        )
    write_file(path, content)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, if it is within the limit."""
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a model.")
    return file.read_bytes()


def read_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file that ``save`` wrote."""
    content = read_file(path)
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not complete JSON ({error}). If fit.save() wrote it, it has been cut short or "
            "damaged: restore it, or save the fit again. For a fit that R saved, use read_rds()."
        ) from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT or type(saved.get("version")) is not int:
        raise ValueError(f"{path} is not a pyrpart model. load() reads the files that fit.save() writes.")
    if saved["version"] > VERSION:
        raise ValueError(
            f"{path} is in version {saved['version']} of the format, and this pyrpart reads "
            f"up to version {VERSION}. Upgrade pyrpart."
        )
    try:
        if saved.get("sha256") != checksum(saved.get("model")):
            raise ValueError("It has changed since it was saved, as its checksum shows.")
        return from_plain(migrated(saved.get("model"), saved["version"]))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid model. {error} Restore it, or save the fit again.") from None
