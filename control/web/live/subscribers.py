"""Which sockets of this process watch which topic, and the message that waits for each."""

import asyncio

from control.web.live.topics import Topic


class Mailbox:
    """Holds only the latest message. Each has a page's whole state, so a slow viewer can skip the earlier ones."""

    def __init__(self) -> None:
        self._fragments: dict[str, str] = {}
        self._is_full = asyncio.Event()

    def put(self, fragments: dict[str, str]) -> None:
        self._fragments = fragments
        self._is_full.set()

    async def take(self) -> dict[str, str]:
        await self._is_full.wait()
        self._is_full.clear()
        return self._fragments


class Subscribers:
    """The mailboxes of each topic. Only the event loop's thread calls its methods; any thread may read `topics`."""

    def __init__(self) -> None:
        self.topics: tuple[Topic, ...] = ()
        self._mailboxes: dict[Topic, set[Mailbox]] = {}

    def add(self, topic: Topic, mailbox: Mailbox) -> None:
        self._mailboxes.setdefault(topic, set()).add(mailbox)
        self.topics = tuple(self._mailboxes)

    def remove(self, topic: Topic, mailbox: Mailbox) -> None:
        self._mailboxes[topic].remove(mailbox)
        if not self._mailboxes[topic]:
            del self._mailboxes[topic]
        self.topics = tuple(self._mailboxes)

    def publish(self, messages: dict[Topic, dict[str, str]]) -> None:
        for topic, fragments in messages.items():
            for mailbox in self._mailboxes.get(topic, ()):
                mailbox.put(fragments)


subscribers = Subscribers()
