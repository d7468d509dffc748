"""Django's settings. What varies comes from PAWL_HOME, PAWL_ORIGINS, PAWL_DATABASE_URL and PAWL_LOG_LEVEL."""

import os
from urllib.parse import urlsplit

import django_stubs_ext

from control import database
from control.assets import assets
from control.installation import origins, secret_key

django_stubs_ext.monkeypatch()

SECRET_KEY = secret_key()
DEBUG = False

PAWL_ORIGINS = origins(os.environ.get("PAWL_ADDRESS", ""))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *(urlsplit(o).netloc.rsplit(":", 1)[0] for o in PAWL_ORIGINS)]
CSRF_TRUSTED_ORIGINS = PAWL_ORIGINS
# Cookies ignore ports: under Django's usual name, Pawl and any other app on localhost would sign each other out.
SESSION_COOKIE_NAME = "pawl_session"
AUTH_USER_MODEL = "control.User"
LOGIN_URL = "sign-in"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "servestatic",
    *["procrastinate.contrib.django"] * database.is_postgresql(),  # its migrations fail on SQLite
    "control",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "control.web.access.AccessMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "control.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [assets("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["control.web.tags", "django.templatetags.static"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [assets("static")]
SERVESTATIC_USE_FINDERS = True

DATABASES = {"default": database.configuration()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"group_expiry": 10 * 365 * 86400}}
}

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
