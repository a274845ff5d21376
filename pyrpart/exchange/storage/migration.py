"""Older versions of the format, restated in the current one."""

from typing import Any

from pyrpart.checks import require

VERSION = 2


def _from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Version 2 only added to it. The method and the recipe do without their own new entries."""
    return model | {
        "seed": None,
        "weights_are_counts": False,
        "forced": [],
        "unpruned_cptable": None,
        "cut_ranges": {"node": [], "values": []},
        "moments": None,
    }


#: By version, the step to the next.
_STEPS = {1: _from_version_1}


def migrated(model: Any, version: int) -> dict[str, Any]:
    """The plain form of a model that was saved in this version, as the current version has it."""
    require(isinstance(model, dict), "It holds no model.")
    require(version >= 1, f"There is no version {version} of the format.")
    for old in range(version, VERSION):
        model = _STEPS[old](model)
    return model
