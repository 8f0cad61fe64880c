"""Every row of the operator inventory exists, in each form that it lists."""

import functools
import inspect
import os

import pytest

import typedtensor as tt

from .inventory import INVENTORY, required_rows

if not (INVENTORY.exists() or os.environ.get("CI")):
    pytest.skip("the operator inventory is not beside this checkout", allow_module_level=True)
ROWS = required_rows()


def find(path):
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), tt)


def takes(function, *names):
    return callable(function) and not inspect.signature(function).parameters.keys().isdisjoint(names)


def missing_forms(row):
    path = row["public"]
    name = path.rpartition(".")[2]
    public, method = find(path), find(f"Tensor.{name}")
    if public is None:
        return ["any"]
    if row["status"] in ("gradient", "internal"):
        # These are met by the public operator, and by autograd of it.
        return []
    stem = name if name.endswith("_") and not name.endswith("__") else f"{name}_"
    in_place = (f"Tensor.{stem}", f"{path}_", f"Tensor.__i{name[2:]}", path if stem == name else "")
    present = {
        "method": method is not None,
        "function": callable(public) or isinstance(public, property),
        "inplace": any(each and find(each) is not None for each in in_place) or takes(public, "inplace"),
        "out": takes(public, "out"),
    }
    # Each `named` form is called in the tests of named tensors.
    return [form for form in row["forms"].split(",") if form != "named" and not present[form]]


def test_every_row_exists_in_every_form():
    missing = {row["name"]: (row["public"], forms) for row in ROWS if (forms := missing_forms(row))}
    assert len(ROWS) > 750
    assert missing == {}
