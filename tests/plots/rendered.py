"""Measures a tree as matplotlib draws it, using nothing of the layout that placed it."""

import numpy as np
from matplotlib.path import Path
from matplotlib.transforms import Bbox

#: In pixels. Boxes may touch.
SLACK = 0.01


def texts(ax, role):
    return [text.get_text() for text in ax.texts if text.get_label() == role]


def boxes(ax, role):
    return [patch for patch in ax.patches if patch.get_label() == role]


def _extents(artists):
    return np.array([artist.get_window_extent().extents for artist in artists]).reshape(-1, 4)


def _overlap(first, second):
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return (high - low > SLACK).all(axis=2)


def _within(inner, outer):
    above = inner[:, None, :2] >= outer[None, :, :2] - SLACK
    below = inner[:, None, 2:] <= outer[None, :, 2:] + SLACK
    return (above & below).all(axis=2)


def _crossings(lines):
    segments = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    start, run = segments[:, 0], segments[:, 1] - segments[:, 0]

    def side(points):
        away = points[None] - start[:, None]
        area = run[:, None, 0] * away[..., 1] - run[:, None, 1] * away[..., 0]
        return np.where(abs(area) < 1e-6, 0, np.sign(area))

    straddles = side(start) * side(start + run) < 0
    return (straddles & straddles.T).sum()


def faults(ax, passable=("split",)):
    """Everything that overlaps or is clipped, in words."""
    patches = [patch for patch in ax.patches if patch.get_label() != "shadow"]
    words, shapes = _extents(ax.texts), _extents(patches)
    names = [text.get_text() for text in ax.texts]
    found = [f"{names[i]!r} is on {names[j]!r}" for i, j in np.argwhere(np.triu(_overlap(words, words), 1))]
    found += [f"boxes {i} and {j} overlap" for i, j in np.argwhere(np.triu(_overlap(shapes, shapes), 1))]
    boxed = _within(words, shapes)
    found += [f"{names[i]!r} crosses box {j}" for i, j in np.argwhere(_overlap(words, shapes) & ~boxed)]

    lines = [ax.transData.transform(line) for line in ax.collections[0].get_segments()]
    bare = words[~boxed.any(axis=1)]
    spans = np.array([[*line.min(axis=0) - 1, *line.max(axis=0) + 1] for line in lines]).reshape(-1, 4)
    for i, j in np.argwhere(_overlap(spans, bare)):
        if Path(lines[i]).intersects_bbox(Bbox.from_extents(bare[j]).padded(-SLACK), filled=False):
            found.append(f"branch {i} crosses text")
    for i, j in np.argwhere(_overlap(spans, shapes)):
        box = Bbox.from_extents(shapes[j])
        # A branch may start or end in a box, drop through a passable one's middle, or carry a yes or no.
        role = patches[j].get_label()
        drops_through = role in (*passable, "remark") and np.allclose(lines[i][-2:, 0], (box.x0 + box.x1) / 2)
        its_own = drops_through or role == "answer" or box.padded(SLACK).count_contains(lines[i][[0, -1]])
        if not its_own and Path(lines[i]).intersects_bbox(box.padded(-SLACK), filled=False):
            found.append(f"branch {i} runs behind box {j}")
    if lines and _crossings(lines):
        found.append("branches cross")

    everything = np.concatenate([words, _extents(ax.patches), *(np.hstack([line, line]) for line in lines)])
    if not _within(everything, _extents([ax])).all():
        found.append("the axes clip the tree")
    title = _extents([ax.title] if ax.get_title() else [])
    if not _within(np.concatenate([everything, title]), ax.figure.bbox.extents[None]).all():
        found.append("the figure clips the picture")
    return found


def drawn_faults(ax, **allowed):
    ax.figure.draw_without_rendering()
    return faults(ax, **allowed)
