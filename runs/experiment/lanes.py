"""The process of one lane of a round: `python -m runs.experiment.lanes FD`, where FD is a pipe to its runner."""

import sys
from multiprocessing.connection import Connection

from runs.attempt.events import Step
from runs.attempt.waiting import WaitNotice
from runs.attempt.workspace import Workspace
from runs.errors import PawlError, explain
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.requests import StopListener
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.running.lane_messages import LaneJob, LaneNews, receive, send
from runs.experiment.running.work import do_work, lost_work
from runs.git.slots import Slot
from runs.outages import Waiter, waited_out
from runs.process.shell import Shell


def _serve(pipe: Connection) -> None:
    """Do the job that the runner sends. After that, any word from the runner means stop, as does its death."""

    def step(step: Step) -> None:
        send(pipe, LaneNews(step=step))

    def warn(message: str) -> None:
        send(pipe, LaneNews(warning=message))

    signals = StopListener(None)
    try:
        job = receive(pipe, LaneJob)
    except (EOFError, OSError):  # the runner has died already
        return
    task = job.assignment()
    shell = Shell(job.folder.tag, lambda: signals.is_urgent() or pipe.poll())
    try:
        with waited_out(Waiter(shell.must_stop, WaitNotice(job.folder.path, warn))):
            config = job.config.workspace_config(job.folder)
            workspace = Workspace(task.context.repository, Slot(job.slot), shell, config, warn)
            work = do_work(task, workspace, step, warn)
    except (PawlError, OSError) as error:
        work = lost_work(task, Verdict(Outcome.KILLED, explain(error), stop=Stop(Reason.ERROR, explain(error))))
    finally:
        shell.end_lingering()
    send(pipe, LaneNews(work=work))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
