"""The one writer of files. Each is written beside its place and then renamed, so none is left half done."""

import io
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FilePath = str | os.PathLike[str]


def output_path(path: FilePath, suffixes: Collection[str] | None = None) -> Path:
    """``path``, checked as a place to write. Call it before slow work, so that a mistake is told at once.

    ``suffixes`` are those that can be written, in lower case with the dot; ``""`` allows a name without one.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must name the file to write, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder. Give the name of a file to write.")
    if file.exists() and not file.is_file():
        raise OSError(f"{file} is a device or a pipe. Give the name of a file to write.")
    if not file.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {file}: the folder {file.parent} does not exist.")
    if suffixes is not None and file.suffix.lower() not in suffixes:
        listed = ", ".join(suffix for suffix in suffixes if suffix)
        raise ValueError(f"Cannot write {file}: its name must end in one of {listed}.")
    # Renaming over a file ignores its permissions, and so does the superuser: read them.
    if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise PermissionError(f"{file} is read-only, so it was not replaced.")
    return file


def write_file(path: FilePath, content: str | bytes, *, suffixes: Collection[str] | None = None) -> Path:
    """Write bytes, or text as UTF-8 with its line ends unchanged, and return the path."""
    file = output_path(path, suffixes)
    _write_together({file: content})
    return file


def write_with_folder(
    path: FilePath, content: str | bytes, folder: str, files: Mapping[str, str | bytes]
) -> Path:
    """Write a document, and the ``files`` that it links to in the ``folder`` beside it: all, or none.

    Whatever else the folder holds may be the user's, and stays.
    """
    document = output_path(path)
    directory = document.parent / folder
    is_new = bool(files) and not directory.is_dir()
    if is_new:
        directory.mkdir()
    try:
        contents = {output_path(directory / name): each for name, each in files.items()}
        _write_together(contents | {document: content})
    except OSError:
        if is_new:
            with suppress(OSError):
                directory.rmdir()
        raise
    return document


def write_figure(path: FilePath, figure: "Figure", **options: Any) -> Path:
    """Save a figure in the format that the suffix names. ``options`` go to ``savefig``."""
    file = output_path(path, [f".{each}" for each in figure.canvas.get_supported_filetypes()])
    picture = io.BytesIO()
    figure.savefig(picture, format=file.suffix[1:].lower(), **options)
    return write_file(file, picture.getvalue())


def _write_together(contents: Mapping[Path, str | bytes]) -> None:
    """Write a draft of every file before any takes its place, as a full disk shows only in the writing."""
    # A symbolic link stays, and its target changes.
    drafts = {path: path.resolve().with_name(f".{os.urandom(8).hex()}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            with drafts[path].open("xb") as file:
                if path.exists():
                    shutil.copymode(path, drafts[path])
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        # The system's error names the draft, or no file at all.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
