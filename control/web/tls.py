"""One server can answer over TLS, through a proxy, and in plain HTTP on its own address."""

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin


class PlainCookiesMiddleware(MiddlewareMixin):
    """A Secure cookie that is set over plain HTTP never comes back, so nobody could sign in there."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if not request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = ""
        return response
