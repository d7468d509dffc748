"""The page that holds the screeners' figures against the auditors' verdicts."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import urlencode

from control.services import calibration, screenings
from control.web.access import SignedInRequest
from control.web.search import read_query


def page(request: SignedInRequest) -> HttpResponse:
    query, context = read_query(request, screenings.ScreeningQuery)
    report = screenings.report(query)
    context |= {
        "tab": "screening",
        "report": report,
        "names": sorted({*(row.name for row in report.screeners), *filter(None, [query.screener])}),
        "scope": urlencode(query.model_dump(exclude={"screener"}, exclude_none=True)),
        "most_reads": screenings.MOST_READS,
        "enough_audits": calibration.ENOUGH_AUDITS,
    }
    return render(request, "screening/page.html", context, status=400 if context["problems"] else 200)


routes = [path("screening/", page, name="screening")]
