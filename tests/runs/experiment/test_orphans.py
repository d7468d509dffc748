"""What a dead runner leaves running can't change the branch behind its successor's back."""

import os

from tests.support.lab import is_alive, need


def test_a_git_that_outlives_its_runner_is_ended_before_recovery_reads_the_branch(lab):
    slow = lab.base / "bin/git"
    slow.parent.mkdir()
    slow.write_text(
        "#!/bin/bash\n"
        "if [[ $* == *update-ref* && -e $OUT/worked ]] && mkdir $OUT/once 2>/dev/null; then\n"
        "  echo $$ > $OUT/git; kill -9 $PPID; sleep 300\n"
        f'fi\nexec {need("git")} "$@"\n'
    )
    slow.chmod(0o755)
    lab.env["PATH"] = f"{slow.parent}{os.pathsep}{lab.env['PATH']}"
    lab.experiment("echo 1 > value.txt; touch $OUT/worked")
    lab.run(code=-9)
    assert [record["outcome"] for record in lab.run()] == ["killed", "merged"]
    assert not is_alive(int(lab.noted("git")))
