"""The receipt's figures are measured afresh, and its downloads are safe to open."""

import csv
import io
import json
import subprocess

import pytest

from runs.experiment.records.folder import Folder
from runs.experiment.results.exports import attempts_csv
from tests.support.noisy import in_turn, noisy


@pytest.mark.slow
def test_the_receipt_measures_afresh_and_verify_fails_once_the_gain_is_gone(lab):
    noisy(lab)
    formulas = "printf '\\0\\377' > blob; echo '=cmd();+1'"
    lab.experiment(f"{in_turn(60)}; {formulas}")
    [record] = lab.run()
    receipt = json.loads(lab.pawl("report", "x", "--json").stdout)
    found = receipt["measurement"]
    assert len(found["best_samples"]) == 24
    assert not set(found["best_samples"]) & set(record["samples"])
    assert 35 < found["gain"]["low"] < 40 < found["gain"]["high"] < 45
    assert [kept["commit"] for kept in receipt["kept"]] == [lab.git("rev-parse", "pawl/x")]
    text = lab.pawl("report", "x").stdout
    assert all(words in text for words in ("The gain holds", "95% interval", receipt["scorer_hash"], "pawl verify x"))

    [row] = csv.DictReader(io.StringIO(attempts_csv(Folder(lab.repo, "x"))))
    assert (row["summary"], float(row["score"])) == ("'=cmd();'+1", record["score"])
    subprocess.run(["git", "apply"], input=lab.pawl("report", "x", "--patch").stdout.encode(), cwd=lab.repo, check=True)
    assert ((lab.repo / "value.txt").read_text(), (lab.repo / "blob").read_bytes()) == ("60\n", b"\0\xff")

    lab.git("checkout", "-qf", "pawl/x")
    lab.commit({"value.txt": "100\n"})
    assert "The gain is gone" in lab.pawl("verify", "x", code=1).stdout
