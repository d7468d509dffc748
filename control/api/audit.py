from django.db.models import QuerySet
from ninja import ModelSchema, Router
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.models import AuditEntry

router = Router(tags=["audit"])


class AuditOut(ModelSchema):
    detail: str

    class Meta:
        model = AuditEntry
        fields = ["at", "actor", "action", "target"]


@router.get("audit", response=list[AuditOut])
@paginate(Paged)
def list_audit(request: ApiRequest, q: str = "", actor: str = "", action: str = "") -> QuerySet[AuditEntry]:
    """Who did what, newest first. Each word of `q` must be somewhere in an entry."""
    return AuditEntry.objects.search(q, actor, action)
