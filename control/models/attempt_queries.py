"""The questions that are asked of many attempts at once."""

import json
from typing import TYPE_CHECKING, Self

from django.db.models import Max, Q, Sum

from control.models.progress import Progress
from control.models.spending import SpenderQuerySet
from runs.agents.budget import Caps
from runs.agents.usage import Charge, CostBasis, basis_of
from runs.attempt.budget_share import unspent
from runs.attempt.events import Step
from runs.card.records.packet import End, Kind, Packet
from runs.experiment.results.status import Status

if TYPE_CHECKING:
    from control.models.attempts import Attempt

BULKY = ("packet", "report", "context", "steps")
ITERATION = "iteration"  # the kinds of an experiment's attempts
COMBINATION = "combination"
DERIVED = Q(parent_iter__isnull=False) | Q(kind=COMBINATION)


class AttemptQuerySet(SpenderQuerySet["Attempt"]):
    def in_flight(self) -> Self:
        """A mission's attempts that are yet to end."""
        return self.filter(is_open=True, ended_at=None)

    def lent_a_route(self) -> Self:
        """A running experiment's attempts that have drawn a route, and are yet to end."""
        return self.filter(experiment__status=Status.RUNNING, ended_at=None).exclude(route="").order_by()

    def queued(self) -> Self:
        return self.in_flight().filter(dealt_at=None)

    def derived(self) -> Self:
        """An experiment's attempts that build on another, or combine others."""
        return self.filter(DERIVED)

    def maker_of(self, progress: Progress) -> "Attempt | None":
        """Of a card's attempts, the last worker's whose work is in its change, or else the latest with work."""
        works = self.filter(kind=Kind.WORK).defer(*BULKY).order_by("-number")
        if makers := progress.step_makers:  # the last may be the reading of what a crash left
            return works.filter(pk__lte=makers[-1]).first()

        def claim(work: "Attempt") -> tuple[bool, ...]:
            return work.commit == progress.commit, bool(work.commit), work.outcome == End.COMPLETE

        return max(works, key=claim, default=None)

    def card_steps(self) -> dict[int, str]:
        """By id, the key of the step that each is on. Only its packet has that, so the others' are left unread."""
        on_a_step = self.filter(packet__contains='"card_step":"').exclude(packet__contains='"card_step":""')
        rows = on_a_step.order_by().values_list("pk", "packet")
        return {pk: json.loads(packet)["card_step"] for pk, packet in rows}

    def max_charge(self) -> Charge:
        """The most that any one of them has cost."""
        most = self.aggregate(dollars=Max("charged_usd", default=0), count=Max("charged_tokens", default=0))
        return Charge(usd=most["dollars"], tokens=most["count"])

    def held(self) -> list[Charge]:
        """For each agent that has a worker, what is left of its allowance."""
        at_work = self.in_flight().exclude(role="").exclude(dealt_at=None).order_by()
        of_missions = [
            unspent(Packet.model_validate_json(packet).budgets.caps, Charge(usd=usd, tokens=tokens))
            for packet, usd, tokens in at_work.values_list("packet", "charged_usd", "charged_tokens")
        ]
        lent = self.lent_a_route().values_list("allowance", flat=True)
        return of_missions + [unspent(Caps(**allowance), Charge()) for allowance in lent]

    def charge_stand_ins(self) -> None:
        """Charge each agent that is given up in mid-run with what stands in for its unknown usage."""
        at_work = self.filter(step=Step.INVOKE_AGENT).exclude(role="").order_by()
        for pk, packet, usd, tokens in at_work.values_list("pk", "packet", "charged_usd", "charged_tokens"):
            charge = Charge(usd=usd, tokens=tokens) | Packet.model_validate_json(packet).budgets.stand_in
            self.filter(pk=pk).update(charged_usd=charge.usd, charged_tokens=charge.tokens, usage_is_partial=True)

    def estimated(self) -> Self:
        """Those whose dollars come from prices, and not from their program."""
        return self.filter(cost_basis="estimated").order_by()

    def dollars_by_mission(self) -> dict[int, tuple[float | None, CostBasis]]:
        """What each mission has spent, and how that is known."""
        estimated = set(self.model.objects.estimated().values_list("mission", flat=True).distinct())
        sums = self.order_by().values_list("mission").annotate(Sum("usd"))
        return {pk: (usd, basis_of(usd, is_estimated=pk in estimated)) for pk, usd in sums}
