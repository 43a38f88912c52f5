"""The benchmarks take too long to run here, but must not rot."""

from importlib import import_module

import pytest

from benchmarks import __main__ as command
from tests.support import data


@pytest.mark.parametrize("subject", command.subjects())
def test_every_subject_loads(subject):
    assert callable(import_module(f"benchmarks.{subject}").measure)


def test_a_subject_that_lacks_its_data_says_so_and_does_not_end_the_run(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(data, "DATA", tmp_path / "absent")

    assert command.run("trust") == []
    assert "Not measured" in capsys.readouterr().err
