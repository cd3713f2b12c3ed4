"""Django's settings.

Whatever differs between labs comes from the environment; docs/settings.md lists it.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlparse

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from workers.contract import embedded_broker

django_stubs_ext.monkeypatch()
env = environ.Env()

_home = env.str("BENCHSITE_HOME", "") or platformdirs.user_data_path("benchsite")
HOME = Path(_home).expanduser().absolute()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
UNNAMED_LAB = "This lab"
# These four are defaults, for what an admin leaves blank on the desk.
LAB_NAME = env.str("BENCHSITE_LAB_NAME", "") or UNNAMED_LAB
LAB_CONTACT = env.str("BENCHSITE_LAB_CONTACT", "")
LAB_HEADLINE = env.str("BENCHSITE_LAB_HEADLINE", "") or "How fast language models run"
LAB_INTRODUCTION = env.str("BENCHSITE_LAB_INTRODUCTION", "") or (
    "Measured speeds of language models on real machines. Every number links to its "
    "raw data, and corrections are published."
)
SITE_URL = env.str("BENCHSITE_URL", "").rstrip("/") or "http://127.0.0.1:8000"
PROXY_COUNT = env.int("BENCHSITE_PROXY_COUNT", 0)
SUBMISSIONS_PER_HOUR = env.int("BENCHSITE_SUBMISSIONS_PER_HOUR", 60)
READER_URL = env.str("BENCHSITE_READER_URL", "")
READER_MODEL = env.str("BENCHSITE_READER_MODEL", "")
READER_KEY = env.str("BENCHSITE_READER_KEY", "")
LEASE_SECONDS = env.float("BENCHSITE_LEASE_SECONDS", 60)


def _stored_secret_key() -> str:
    """Return the key that is kept in the site's folder, making it on first use."""
    file = HOME / "secret_key"
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=HOME) as fresh:
            print(secrets.token_urlsafe(50), file=fresh, flush=True)
            # Only one link can succeed, so processes that start together agree.
            with suppress(FileExistsError):
                file.hardlink_to(fresh.name)
    return file.read_text().strip()


def _database() -> dict[str, object]:
    url = env.str("DATABASE_URL", "")
    if url.startswith(("postgres://", "postgresql://")):
        return _postgresql(url)
    if url.startswith("sqlite://"):
        return _sqlite(env.db_url_config(url)["NAME"])
    if url:
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgresql:// or sqlite://."
        )
    return _sqlite(HOME / "db.sqlite3")


def _postgresql(url: str) -> dict[str, object]:
    database = env.db_url_config(url)
    return {
        **database,
        "OPTIONS": {"connect_timeout": 5, **database.get("OPTIONS", {})},
        "CONN_MAX_AGE": 300,
        "CONN_HEALTH_CHECKS": True,
    }


def _sqlite(file: str | Path) -> dict[str, object]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": file,
        # Readers never wait, and a writer takes its lock before it reads.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "PRAGMA journal_mode=WAL",
        },
        "CONN_MAX_AGE": 300,
    }


SECRET_KEY = env.str("BENCHSITE_SECRET_KEY", "") or _stored_secret_key()
DEBUG = env.bool("BENCHSITE_DEBUG", False)
if not SITE_URL.startswith(("http://", "https://")):
    raise ImproperlyConfigured("BENCHSITE_URL must start with http:// or https://.")
_hostname = urlparse(SITE_URL).hostname
# "site" is its name among the containers of docker-compose.yml.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", "site", _hostname]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https://"):
    if PROXY_COUNT:
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    # The worker that `up` starts comes over loopback.
    SECURE_REDIRECT_EXEMPT = [r"^api/v1/host/"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

EMAIL_IS_SET_UP = bool(env.str("BENCHSITE_EMAIL_URL", ""))
if EMAIL_IS_SET_UP:
    vars().update(env.email_url("BENCHSITE_EMAIL_URL"))
DEFAULT_FROM_EMAIL = env.str("BENCHSITE_EMAIL_FROM", "") or f"benchsite@{_hostname}"
EMAIL_TIMEOUT = 30

DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20  # files and receipts have their own limit
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "TIMEOUT": None,
    }
}
ROOT_URLCONF = "benchsite.urls"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "benchsite",
    "benchsite.admin_site.Config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.sitemaps",
    "django.contrib.staticfiles",
    "requests_queue",
    "results",
    "axes",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "rest_framework.authtoken",
]
MIDDLEWARE = [
    "benchsite.middleware.health_first",
    "django.middleware.security.SecurityMiddleware",
    "benchsite.middleware.page_cache",
    "benchsite.middleware.stay_in_the_past",
    "benchsite.middleware.hide_embargoed",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "benchsite.repeated_forms.RepeatedForms",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "results.templatetags.figures",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "benchsite.context.site",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [("plotly", str(files("plotly") / "package_data"))]
STATIC_ROOT = HOME / "static"
STATIC_ROOT.mkdir(exist_ok=True)
STORAGES = {
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedStaticFilesStorage"}
}
# `serve` collects and compresses them first. On loopback that only slows the start.
WHITENOISE_USE_FINDERS = "BENCHSITE_STATIC_COLLECTED" not in os.environ

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # Plotly adds an empty style element, and exports pictures through a blob.
        "style-src": [
            "'self'",
            "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",
        ],
        "img-src": ["'self'", "data:", "blob:"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "desk"
LOGOUT_REDIRECT_URL = "results"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_CLIENT_IP_CALLABLE = "results.access.limits.client_address"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_FAILURE_LIMIT = 5
# By both together, so that a stranger cannot lock the admin out.
AXES_LOCKOUT_PARAMETERS = [["ip_address", "username"]]
AXES_LOCKOUT_TEMPLATE = "benchsite/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PARSER_CLASSES": [
        "results.api.parsers.BoundedJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "results.api.base.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "results.api.base.exception_handler",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Benchsite",
    "DESCRIPTION": (
        "Reading needs no account. To write, send `Authorization: Token ...`."
    ),
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "RequestStatus": "requests_queue.models.Request.Status",
        "JobStatus": "requests_queue.models.Job.Status",
    },
}

_redis_url = env.str("REDIS_URL", "")
CELERY_BROKER_URL = _redis_url or embedded_broker(HOME)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
# A frozen Redis still accepts connections, so its answers need a time limit too.
_redis_timeouts = {"socket_connect_timeout": 3, "socket_timeout": 3}
CELERY_BROKER_TRANSPORT_OPTIONS = _redis_timeouts if _redis_url else {}
CELERY_TASK_DEFAULT_QUEUE = "benchsite"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"  # a slow look-up must not hold up the sweep
CELERY_WORKER_CONCURRENCY = 9
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # a fixed schedule needs no file
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "requests_queue.tasks.sweep", "schedule": LEASE_SECONDS / 6},
    "look up": {"task": "requests_queue.tasks.look_up", "schedule": 10},
    "forecast": {"task": "requests_queue.tasks.forecast_jobs", "schedule": 10},
    "repositories": {"task": "results.tasks.look_up_repositories", "schedule": 5},
    "mail": {"task": "requests_queue.tasks.send_mail", "schedule": 20},
    "second reading": {"task": "results.tasks.second_reading", "schedule": 60},
    "archive": {"task": "results.tasks.build_archive", "schedule": 5},
    "estimator": {"task": "results.tasks.refit_estimator", "schedule": 10},
    "statistics": {"task": "benchsite.tasks.refresh_statistics", "schedule": 6 * 3600},
    "prune": {"task": "benchsite.tasks.prune_embedded_broker", "schedule": 600},
}

JSON_LOGS = env.str("BENCHSITE_LOG_FORMAT", "") == "json"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(name)s: %(message)s", "datefmt": "%H:%M:%S"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        },
    },
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": "json" if JSON_LOGS else "text",
        }
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING" if JSON_LOGS else "ERROR"},
        "gunicorn.access": {
            "handlers": [],
            "level": "INFO" if JSON_LOGS else "WARNING",
            "propagate": True,
        },
        "gunicorn.error": {"handlers": [], "level": "WARNING", "propagate": True},
    },
}
