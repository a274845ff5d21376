"""The one writer of files. An old file is replaced only once all that replaces it is on the disk."""

import errno
import io
import os
import secrets
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
    with ExitStack() as undo:
        if files and not directory.is_dir():
            with _errors_naming(directory):
                directory.mkdir()
            undo.callback(_remove_if_empty, directory)
        contents = {output_path(directory / name): each for name, each in files.items()}
        _write_together(contents | {document: content})
        undo.pop_all()
    return document


def write_figure(path: FilePath, figure: "Figure", **options: Any) -> Path:
    """Save a figure in the format that the suffix names. ``options`` go to ``savefig``."""
    file = output_path(path, [f".{each}" for each in figure.canvas.get_supported_filetypes()])
    picture = io.BytesIO()
    figure.savefig(picture, format=file.suffix[1:].lower(), **options)
    return write_file(file, picture.getvalue())


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Make the system's errors name the user's path, rather than a draft's or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from None


def _write_together(contents: Mapping[Path, str | bytes]) -> None:
    """Find room for every file before changing any."""
    with ExitStack() as cleanup:
        pending = {}
        for path, content in contents.items():
            with _errors_naming(path):
                pending[path] = _prepare(path, content.encode() if isinstance(content, str) else content)
            cleanup.callback(pending[path].discard)
        for path, change in pending.items():
            with _errors_naming(path):
                change.commit()


def _prepare(path: Path, content: bytes) -> "_Draft | _InPlace":
    if not path.exists():
        return _Draft(path, content, None)
    old = path.stat()
    if not stat.S_ISREG(old.st_mode) or old.st_nlink > 1:
        return _InPlace(path, content)
    # Windows refuses this for a file that is open in Word, as it would later refuse the renaming.
    path.open("ab").close()
    try:
        return _Draft(path, content, old)
    except PermissionError:
        return _InPlace(path, content)


class _Draft:
    """A complete copy beside the file, to be renamed over it."""

    def __init__(self, path: Path, content: bytes, old: os.stat_result | None) -> None:
        self.target = Path(os.path.realpath(path))  # A symbolic link stays, and its target changes.
        self.draft = self.target.with_name(f".{secrets.token_hex(8)}.tmp")
        # The draft of a private file is private from its first moment.
        mode = 0o666 if old is None else 0o600
        with ExitStack() as undo:
            undo.callback(self.discard)
            with open(self.draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if old is not None:
                    self._take_permissions(old)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            undo.pop_all()

    def _take_permissions(self, old: os.stat_result) -> None:
        new = self.draft.stat()
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):  # Never on Windows, where all are 0.
            os.chown(self.draft, old.st_uid, old.st_gid)
        self.draft.chmod(stat.S_IMODE(old.st_mode))

    def commit(self) -> None:
        self.draft.replace(self.target)

    def discard(self) -> None:
        with suppress(OSError):
            self.draft.unlink()


class _InPlace:
    """A file that cannot be renamed over: a device, a hard link, another user's, or one in a closed folder.

    It is first grown to its new size, so that a full disk is met while the old content is whole.
    """

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.content = content
        self.old_size = path.stat().st_size if path.is_file() else None
        if self.old_size is None:
            return
        with ExitStack() as undo:
            undo.callback(self.discard)
            with path.open("ab") as file:
                file.write(content[self.old_size :])
                file.flush()
                os.fsync(file.fileno())
            undo.pop_all()

    def commit(self) -> None:
        if self.old_size is None:
            self.path.write_bytes(self.content)
            return
        with self.path.open("r+b") as file:
            file.write(self.content)
            file.truncate()
        self.old_size = None

    def discard(self) -> None:
        if self.old_size is not None:
            with suppress(OSError):
                os.truncate(self.path, self.old_size)
