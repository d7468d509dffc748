from datetime import datetime

from django.db.models import QuerySet
from ninja import Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.models import AuditEntry

router = Router(tags=["audit"])


class AuditOut(Schema):
    at: datetime
    actor: str
    action: str
    target: str
    detail: str


@router.get("audit", response=list[AuditOut])
@paginate(Paged)
def list_audit(request: ApiRequest, q: str = "", actor: str = "", action: str = "") -> QuerySet[AuditEntry]:
    """Who did what, newest first. Each word of `q` must be somewhere in an entry."""
    return AuditEntry.objects.search(q, actor, action)
