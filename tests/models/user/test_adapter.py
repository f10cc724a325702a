import numpy as np
import pytest

from mpt.errors import InputError, RunError
from tests.models.user.own import batch_of, springs, values_after

EVERYTHING = ("sweep", "energy", "first")


def test_compiled_and_plain_methods_give_the_same_bits(tmp_path):
    plain = values_after(springs(tmp_path))
    model = springs(tmp_path, compiled=EVERYTHING)
    assert np.array_equal(values_after(model), plain)
    assert model.model.energy(np.array([1.0, 2.0, 3.0])) == 7


def test_a_replica_goes_on_the_same_in_another_batch(tmp_path):
    edits = {"rng.normal(size=self.sites)": "{'x': rng.normal(size=3), 'age': np.zeros(1, np.int8)}"}
    edits |= {"x[": "x.x[", "change = 0.0": "change = 0.0; x.age[0] += 1"}
    model = springs(tmp_path, edits)
    (first, _), (second, _) = batch_of(model, [1, 2, 3]), batch_of(model, [9])
    first.local(3)
    first.keep(1)
    second.restore(0, *first.state(1))
    first.local(4)
    second.local(1)
    second.local(3)
    np.testing.assert_equal(first.state(1), second.state(0))
    assert first.configuration(1).keys() == {"x", "age"}
    assert (first.kept()["age"], first.configuration(1)["age"]) == (3, 7)


@pytest.mark.parametrize(
    ("compiled", "edits", "kind", "message"),
    [
        ((), {"x[i] = new": "x[i] = nwe"}, RunError, r"line 30: NameError.*\n    x\[i\] = nwe$"),
        ((), {"return change": "pass"}, RunError, "line 24: sweep must return the change in energy"),
        ((), {"return x[0]": "return x"}, RunError, "line 35: first must return a real number"),
        ((), {"rng.normal(size=self.sites)": "[0.0]"}, InputError, "initial must return a numpy array"),
        ((), {"size=self.sites": "size=rng.integers(99)"}, InputError, "must have the same arrays"),
        (["sweep"], {"x[i] = new": "x[i] = nwe"}, InputError, r"line 30: .*nwe.*\n    x\[i\] = nwe$"),
        (["sweep"], {"x[i] = new": "x[i] = self.k"}, InputError, "line 30: .*Unknown attribute 'k'"),
        (["sweep"], {"return change": "pass"}, InputError, "line 24: sweep must return the change in energy"),
        (["sweep"], {"x[i] = new": "raise KeyError('no')"}, RunError, "line 30: KeyError: 'no'"),
        (["sweep"], {"x[i] = new": "x[i] = 1 // (i - 1)"}, RunError, "line 30: ZeroDivisionError"),
        (["sweep"], {"x[i] = new": "self.sites = 1"}, InputError, "line 30: self is read-only"),
        # Compiled code has no line for this one.
        (["sweep"], {"x[i] = new": "x[i] = x[i:i].max()"}, RunError, "line 30: ValueError: zero-size array"),
        (
            ["sweep"],
            {"x[i] = new": "self.seen[i] = 1", "observables =": "seen = np.zeros(3); observables ="},
            InputError,
            "line 30: .*keep all that changes in the state",
        ),
        (
            ["sweep", "first"],
            {"x[i] = new": "x[i] = self.first(x)", "return x[0]": "return x.frist"},
            InputError,
            r"line 36: .*frist.*\n    return x.frist$",
        ),
    ],
)
def test_exceptions_show_the_authors_line(tmp_path, compiled, edits, kind, message):
    with pytest.raises(kind, match=message):
        values_after(springs(tmp_path, edits, compiled))


def test_exceptions_that_are_not_the_models_pass(tmp_path):
    with pytest.raises(OSError, match="disk"), springs(tmp_path).blame():
        raise OSError("disk")
