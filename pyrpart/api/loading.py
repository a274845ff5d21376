"""Opening saved fits: pyrpart's own, and R's."""

import os
from collections.abc import Mapping
from dataclasses import fields

from pyrpart.api.fit import Rpart
from pyrpart.common.errors import import_extra, keywords
from pyrpart.exchange.model_files import read_model
from pyrpart.model.model import Model


def _as_fit(model: Model) -> Rpart:
    return Rpart(**{each.name: getattr(model, each.name) for each in fields(model)})


@keywords()
def load(path: str | os.PathLike[str]) -> Rpart:
    """Read a fit that ``fit.save`` wrote.

    It runs no code from the file, and refuses one that has been cut short or edited.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Rpart
        It predicts, prints, prunes and plots as the saved fit did, but holds no training rows.

    Raises
    ------
    ValueError
        If the file is not a model file, is over 1 GiB, was cut short or edited, or is of a newer format.
    OSError
        If the file cannot be read.

    See Also
    --------
    save : Write the file.
    read_rds : Read a tree that R saved.

    Notes
    -----
    ``load`` checks the checksum, and then the tree's structure. A change of spacing, key order, line endings
    or Unicode encoding is not an edit. The checksum catches accidents, and is not a signature.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, load, rpart
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rpart("Kyphosis ~ .", datasets.load("kyphosis")).save(f"{folder}/fit.json")
    ...     fit = load(f"{folder}/fit.json")
    >>> fit.predict({"Start": 5}, type="class").tolist()
    ['present']
    """
    return _as_fit(read_model(path))


@keywords()
def read_rds(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    times: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Rpart:
    """Read a fit that R saved with ``saveRDS`` or ``save``.

    It may be a result of ``rpart`` or of caret's ``train``, or a fit or workflow of tidymodels. ``predict``
    takes the raw data, and rebuilds dummy columns. It needs the ``rds`` extra but not R, and runs no code
    from the file.

    Parameters
    ----------
    path : str or path
    name : str, optional
        Which fit to take if the file holds several: an object's name, or a path such as ``"models$tree"``.
        A tree inside another package's object, such as an mlr3 pipeline, is read only if it is named.
    times : dict, optional
        By predictor: ``"date"``, ``"datetime"``, or a duration's unit (``"secs"``, ``"mins"``, ``"hours"``,
        ``"days"`` or ``"weeks"``). R records these only with ``model = TRUE``. Dates and date-times are told
        apart by their cuts, so only a duration needs to be named.
    encoding : str, optional
        The encoding of the R that saved the file, such as ``"cp1252"``. Files from R 3.6 on record it.

    Returns
    -------
    Rpart
        It predicts, prints, prunes and plots as R's fit does, but holds no training rows.

    Raises
    ------
    ValueError
        If the file is damaged or has no tree. Also if it has several, or one inside a wrapper that may change
        the data, and ``name`` is not given. The message lists the names.

    See Also
    --------
    load : Reads pyrpart's own files.

    Notes
    -----
    The file may be compressed with gzip, bzip2, xz or zstd, and may have up to 1 GiB once decompressed. One
    saved with ``ascii = TRUE`` has only 16 digits of each number. As in R, Latin-1 is read as CP1252. A file
    from before R 3.6, or saved with ``version = 2``, names no encoding, and is read as UTF-8 by default.

    - With ``model = TRUE`` or ``x = TRUE``, R records which predictors are whole numbers, or only 0 and 1.
      Without either, rules and pictures show ``n < 2.5`` and ``flag < 0.5``, not ``n < 3`` and ``flag = 0``.
    - Date-times show in UTC.
    - In a factor from ``addNA``, missing values are a level. It prints as ``NA``, or as ``<NA>`` beside a
      level that is the text "NA".
    - The prior counts as the default if it equals the classes' shares and the call names none. Otherwise
      ``evaluate`` and ``leaf_report`` reweight new data to it.
    - The last bits of an ordered factor's contrasts are taken from the training rows in the file. If a cut
      depends on bits that the file lacks, you must compute that column in R.

    Examples
    --------
    >>> from pyrpart import read_rds
    >>> fit = read_rds("kyphosis.rds")  # doctest: +SKIP
    >>> fit.predict({"Start": 5}, type="class").tolist()  # doctest: +SKIP
    ['present']
    """
    import_extra("rdata", "rds", "read_rds()")
    from pyrpart.exchange.rds.read_rds import read_rds_model

    return _as_fit(read_rds_model(path, name, times, encoding))
