import subprocess
import sys

from runs.files.scratch import scratch_folder

DIES = "import os\nfrom runs.files.scratch import scratch_folder\nwith scratch_folder(): os.kill(os.getpid(), 9)"


def test_a_killed_process_s_folder_goes_with_the_next_use_but_never_a_live_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(tmp_path))
    with scratch_folder() as live:
        subprocess.run([sys.executable, "-c", DIES])
        with scratch_folder():
            assert (live.is_dir(), len(list(live.parent.iterdir()))) == (True, 3)
    with scratch_folder() as last:
        assert list(last.parent.iterdir()) == [last]
    assert list(last.parent.iterdir()) == []
