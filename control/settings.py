"""Django's settings. What varies comes from PAWL_HOME, PAWL_ORIGINS, PAWL_DATABASE_URL and PAWL_LOG_LEVEL."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

import django_stubs_ext

from control import database
from control.assets import assets
from control.installation import log_level, origins, secret_key

django_stubs_ext.monkeypatch()

SECRET_KEY = secret_key()
DEBUG = False

PAWL_ORIGINS = origins(os.environ.get("PAWL_ADDRESS", ""))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *(urlsplit(o).netloc.rsplit(":", 1)[0] for o in PAWL_ORIGINS)]
CSRF_TRUSTED_ORIGINS = PAWL_ORIGINS
CSRF_FAILURE_VIEW = "control.web.accounts.csrf_failure"
# Cookies ignore ports: under Django's usual name, Pawl and any other app on localhost would sign each other out.
SESSION_COOKIE_NAME = "pawl_session"
AUTH_USER_MODEL = "control.User"
LOGIN_URL = "sign-in"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

# By name alone: behind a proxy the whole team has one address, and a guesser can have many. Links still work.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "control.web.accounts.locked_out"
AXES_DISABLE_ACCESS_LOG = True  # the audit trail has it
AXES_ENABLE_ADMIN = False

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = any(origin.startswith("https:") for origin in PAWL_ORIGINS)
SECURE_HSTS_SECONDS = 365 * 86400 if SESSION_COOKIE_SECURE else 0
SILENCED_SYSTEM_CHECKS = [
    "axes.W006",  # see AXES_LOCKOUT_PARAMETERS
    "security.W005",  # HSTS for subdomains, and
    "security.W021",  # its preload list, are for the domain's owner to choose
    "security.W008",  # Pawl speaks plain HTTP, so the redirect to HTTPS is the proxy's
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],  # the tab's icon is drawn in the page
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_htmx",
    "ninja",
    *(["procrastinate.contrib.django"] if database.is_postgresql() else []),  # its migrations fail on SQLite
    "control",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "control.web.tls.PlainCookiesMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "control.web.access.AccessMiddleware",
    "control.web.health.DatabaseAwayMiddleware",
    "control.web.waking.WakeEngineMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "control.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [assets("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["control.web.tags", "control.web.once", "django.templatetags.static"],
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
WHITENOISE_USE_FINDERS = True

# A cursor that outlives its transaction would be lost behind a pooler.
DATABASES = {"default": database.configuration() | {"DISABLE_SERVER_SIDE_CURSORS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%SZ"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "control": {"level": log_level()},
        # These would write down secrets: a link's path, a notification's URL, a password typed as a name.
        "django.request": {"level": "ERROR"},
        "django.security.csrf": {"level": "ERROR"},
        "apprise": {"propagate": False},
        "urllib3": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}
