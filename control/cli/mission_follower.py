"""Following a mission from a terminal, to its end or until it needs a person."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict

from control.cli import mission_text
from control.cli.arguments import warn
from control.cli.connection import is_unattended
from control.cli.terminal import Answer, get_mission, say, show
from control.client.api import ApiClient, UnreachableError
from runs.errors import PawlError
from runs.experiment.records.requests import StopListener
from runs.outages import outage_limit

WAITS_FOR_A_PERSON = 3  # an exit code
_OWN_PAUSE = 0.03  # seconds
_REMOTE_PAUSE = 0.5


def with_cards(client: ApiClient, number: int) -> Answer:
    """The mission as the API gives it, with its cards and what waits for a person."""
    mission = get_mission(client, number)
    return mission | {"cards": client.all("cards", mission=number), "waiting": client.all("inbox", mission=number)}


def exit_code(mission: Answer) -> int:
    """0 only for one that has completed, with its pull request if it asked for one."""
    if mission["ended_at"] is None:
        return WAITS_FOR_A_PERSON
    return int(mission["status"] != "completed" or mission["delivery_state"] in ("failed", "pushed"))


class Follower:
    """Prints a mission's news. With no server up, it does the mission's work too."""

    def __init__(self, client: ApiClient, number: int, *, as_json: bool, from_the_start: bool = False) -> None:
        """Make it before acting on the mission, so that the news of that is printed."""
        self._client = client
        self._number = number
        self._as_json = as_json
        self._decision: int | None = None
        self._event: int | None = None
        self._warned: list[str] = []
        self._said = ""
        self._remarks: set[str] = set()
        self._unreachable_since: float | None = None
        self.signal: int | None = None
        if from_the_start:
            self._decision = self._event = 0
        else:
            get_mission(client, number)
            self._read_news()

    def follow(self, *, leaves_at_a_question: bool = False) -> Answer:
        """Print how it ends, and return it. While a server is up, it stays through questions unless told not to."""
        listener = StopListener(None)
        if self._client.is_remote:
            self._watch(listener, lambda: None, nullcontext, leaves_at_a_question)
        else:
            self._watch_and_work(listener, leaves_at_a_question)
        self.signal = listener.signal
        mission = with_cards(self._client, self._number)
        say(mission_text.outcome(mission, is_remote=self._client.is_remote), aside=self._as_json)
        if not self.signal:
            mission |= self._see_it_delivered(mission)
        elif mission["status"] in ("planning", "active", "waiting") and not is_unattended(self._client):
            say(f"The server goes on with it. To stop that: pawl mission pause {self._number}", aside=True)
        if self._as_json:
            show(mission, "", as_json=True)
        return mission

    def _watch_and_work(self, listener: StopListener, leaves_at_a_question: bool) -> None:
        from django.db import Error

        from control import database
        from control.cli.following import DatabaseOutage, StandInServer
        from control.models import Mission

        try:
            with closing(StandInServer(Mission.objects.get(pk=self._number))) as stand_in:
                self._watch(listener, stand_in.tick, DatabaseOutage(self._as_json).waited_out, leaves_at_a_question)
        except Error as error:
            resume = f"Then carry on with: pawl mission resume {self._number}"
            raise PawlError(f"{database.failure(error)} {resume}") from None
        except Mission.DoesNotExist:
            raise PawlError(f"Mission {self._number} has been removed.") from None

    def _watch(
        self,
        listener: StopListener,
        tick: Callable[[], None],
        waited_out: Callable[[], AbstractContextManager[None]],
        leaves_at_a_question: bool,
    ) -> None:
        while not listener.signal:
            with waited_out():
                tick()
                news = self._read_news_patiently()
                if news:
                    self._print(news)
                    if self._is_at_rest(news, leaves_at_a_question):
                        return
            time.sleep(_REMOTE_PAUSE if self._client.is_remote else _OWN_PAUSE)

    def _is_at_rest(self, news: Answer, leaves_at_a_question: bool) -> bool:
        if not news["is_idle"]:
            if news["status"] == "paused":
                self._say_once("This waits for the attempts in hand to end.")
            return False
        if news["has_ended"]:
            return not (self._client.is_remote and news["is_delivering"])
        if news["status"] not in ("waiting", "paused"):
            return False
        if is_unattended(self._client) or (leaves_at_a_question and news["needs_a_person"]):
            return True
        if news["needs_a_person"]:
            self._say_once("This goes on following while you decide, with `pawl inbox` or in the dashboard.")
        return False

    def _say_once(self, remark: str) -> None:
        if remark not in self._remarks:
            self._remarks.add(remark)
            say(remark, aside=self._as_json)

    def _read_news_patiently(self) -> Answer | None:
        """None while a server is away, as it is for a restart."""
        try:
            news = self._read_news()
        except UnreachableError as error:
            if self._unreachable_since is None:
                self._unreachable_since = time.monotonic()
                warn(f"{error} This keeps trying.")
            if time.monotonic() - self._unreachable_since > outage_limit():
                raise
            return None
        self._unreachable_since = None
        return news

    def _read_news(self) -> Answer:
        news: Answer
        if self._client.is_remote:
            news = self._client.get(f"missions/{self._number}/news", decision=self._decision, event=self._event)
        else:  # this is asked thirty times a second, and a database that is away must show as such
            from control.services import mission_news

            news = asdict(mission_news.since(self._number, self._decision, self._event))
        self._decision = news["last_decision"]
        self._event = news["last_event"]
        return news

    def _print(self, news: Answer) -> None:
        for warning in news["warnings"]:
            if warning not in self._warned:
                self._warned.append(warning)
                warn(warning)
        for line in news["lines"]:
            say(line, aside=self._as_json)
        if news["status_message"] not in (self._said, "") and not news["has_ended"]:
            self._said = news["status_message"]
            say(f"The mission is {news['status']}: {self._said}", aside=self._as_json)

    def _see_it_delivered(self, mission: Answer) -> Answer:
        """Say how the pull request that it asks for has gone. Returns what has changed of the mission by that."""
        if self._client.is_remote:
            if mission["delivery"]:
                say(f"{mission['delivery']} {mission['pull_request']}".strip(), aside=self._as_json)
            return {}
        from control.cli.delivery import deliver_if_asked_for
        from control.models import Mission

        row = Mission.objects.get(pk=self._number)
        deliver_if_asked_for(row, aside=self._as_json)
        return dict(Mission.objects.values("delivery", "delivery_state", "pull_request").get(pk=self._number))
