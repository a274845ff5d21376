"""The one writer: nothing is lost, and errors name the user's path."""

import errno
import os
import stat

import pytest
from matplotlib.figure import Figure

from pyrpart.common.writing import write_figure, write_file, write_with_folder

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


def held(folder):
    return {
        each.relative_to(folder).as_posix(): each.is_dir() or each.read_bytes() for each in folder.rglob("*")
    }


def fill_disk(monkeypatch, after=0):
    """Make the disk refuse every file but the first ``after``."""
    room = iter(range(after))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


def test_text_is_utf8_with_its_own_line_ends(tmp_path):
    assert write_file(str(tmp_path / "a.txt"), "é\n树\n") == tmp_path / "a.txt"
    write_file(tmp_path / "b", b"\x00\r\xff")
    assert held(tmp_path) == {"a.txt": b"\xc3\xa9\n\xe6\xa0\x91\n", "b": b"\x00\r\xff"}


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = write_file(tmp_path / "report.html", "old")
    before = held(tmp_path)
    fill_disk(monkeypatch)
    with pytest.raises(OSError, match="No space") as caught:
        write_file(path, "new and longer")
    assert caught.value.filename == str(path)
    assert ".tmp" not in str(caught.value)
    assert held(tmp_path) == before


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = write_file(tmp_path / "model.json", "old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"model\.json is read-only"):
        write_file(path, "new")
    assert held(tmp_path) == {"model.json": b"old"}


@posix
def test_a_symbolic_link_and_the_permissions_stay(tmp_path):
    target = write_file(tmp_path / "target", "old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to("target")
    write_file(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert target.read_bytes() == b"new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").write_bytes(b"")
    assert write_file(tmp_path / "ours", "").stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="a device or a pipe"):
        write_file(tmp_path / "pipe", "text")
    assert (tmp_path / "pipe").is_fifo()


def test_mistaken_paths_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"x\.pptx: its name must end in one of \.html, \.md\."):
        write_file(tmp_path / "x.pptx", "", suffixes=[".html", ".md"])
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        write_file(tmp_path / "absent" / "x", "")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        write_file(tmp_path, "")
    with pytest.raises(TypeError, match="not be a int"):
        write_file(3, "")
    assert held(tmp_path) == {}
    assert write_file(tmp_path / "X.HTML", "", suffixes=[".html"]).exists()


def test_a_document_and_its_pictures_are_written_together_or_not_at_all(tmp_path, monkeypatch):
    def write(version):
        write_with_folder(tmp_path / "r.md", version, "r_files", {"a.png": version, "b.png": version})

    with monkeypatch.context() as patch:
        fill_disk(patch, after=2)
        with pytest.raises(OSError, match=r"r\.md"):
            write(b"0")
    assert held(tmp_path) == {}

    write(b"1")
    (tmp_path / "r_files" / "mine.txt").write_bytes(b"mine")
    write(b"2")
    expected = dict.fromkeys(["r.md", "r_files/a.png", "r_files/b.png"], b"2")
    expected |= {"r_files": True, "r_files/mine.txt": b"mine"}
    assert held(tmp_path) == expected

    fill_disk(monkeypatch, after=1)
    with pytest.raises(OSError, match=r"b\.png"):
        write(b"3")
    assert held(tmp_path) == expected


def test_a_figure_takes_its_format_from_the_suffix(tmp_path):
    figure = Figure(figsize=(1, 1))
    assert write_figure(tmp_path / "a.PNG", figure).read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"must end in one of .*\.pdf"):
        write_figure(tmp_path / "a.docx", figure)
