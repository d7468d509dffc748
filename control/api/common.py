"""What the API's routes share."""

from django.http import HttpRequest
from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination

from control.models import User


class Request(HttpRequest):
    user: User


class Paged(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=10**9)
        offset: int = Field(0, ge=0, le=10**9)
