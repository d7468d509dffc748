from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, ModelSchema, Router, Schema, Status
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, given
from control.models import Delivery, Destination, Notice
from control.models.notifications import USUAL_DIGEST_AT, USUAL_KINDS
from control.services import notifications

router = Router(tags=["notifications"])


class DestinationIn(Schema):
    name: str
    url: str = Field(description="An Apprise URL. It is never sent back.")
    kinds: list[Notice.Kind] = USUAL_KINDS
    digest_at: str = Field(
        USUAL_DIGEST_AT, description="When the kind `digest` is sent, such as `07:30 Europe/Berlin`."
    )


class DestinationChange(Schema):
    name: str | None = None
    url: str | None = None
    kinds: list[Notice.Kind] | None = None
    digest_at: str | None = None


class DestinationOut(Schema):
    id: int
    name: str
    masked_url: str
    kinds: list[Notice.Kind]
    digest_at: str = USUAL_DIGEST_AT


class TestOut(Schema):
    sent: bool
    error: str


class NoticeOut(ModelSchema):
    kind: Notice.Kind
    body: str

    class Meta:
        model = Notice
        fields = ["title", "path", "created_at"]


class DeliveryOut(ModelSchema):
    id: int
    destination_id: int
    notice: NoticeOut
    state: Delivery.State
    error: str

    class Meta:
        model = Delivery
        fields = ["tries", "due_at", "sent_at"]


@router.get("notifications/destinations", response=list[DestinationOut])
@paginate(Paged)
def list_destinations(request: ApiRequest) -> QuerySet[Destination]:
    return Destination.objects.all()


@router.post("notifications/destinations", response={201: DestinationOut})
def add_destination(request: ApiRequest, body: DestinationIn) -> Destination:
    return notifications.add_destination(body.name, body.url, body.kinds, by=request.user, digest_at=body.digest_at)


@router.patch("notifications/destinations/{int:pk}", response=DestinationOut)
def change_destination(request: ApiRequest, pk: int, body: DestinationChange) -> Destination:
    return notifications.change(get_object_or_404(Destination, pk=pk), **body.model_dump(), by=request.user)


@router.delete("notifications/destinations/{int:pk}", response={204: None})
def remove_destination(request: ApiRequest, pk: int) -> Status[None]:
    notifications.remove(get_object_or_404(Destination, pk=pk), by=request.user)
    return Status(204, None)


@router.post("notifications/destinations/{int:pk}/test", response=TestOut)
def send_test(request: ApiRequest, pk: int) -> TestOut:
    """Sends a message now, and waits for the answer."""
    error = notifications.send_test(get_object_or_404(Destination, pk=pk), by=request.user)
    return TestOut(sent=not error, error=error)


@router.get("notifications/deliveries", response=list[DeliveryOut])
@paginate(Paged)
def list_deliveries(request: ApiRequest, state: Delivery.State | None = None) -> QuerySet[Delivery]:
    """Newest first."""
    return Delivery.objects.filter(**given(state=state)).select_related("notice")


@router.post("notifications/deliveries/{int:pk}/retry", response=DeliveryOut)
def retry(request: ApiRequest, pk: int) -> Delivery:
    """For one that has been given up."""
    return notifications.retry(get_object_or_404(Delivery, pk=pk), by=request.user)
