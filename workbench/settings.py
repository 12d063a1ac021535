"""Django's settings, all derived from the WORKBENCH_* variables in `workbench.config`."""

from datetime import timedelta
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import dj_database_url
from django.conf import global_settings

from workbench.config import SetupError, read_config
from workbench.data_folder import DATABASE_FILE, open_data_folder

WORKBENCH = read_config()
SECRET_KEY = open_data_folder(WORKBENCH)
DEBUG = WORKBENCH.debug

# A wheel holds templates/ and static/ inside this package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

INSTALLED_APPS = [
    "workbench",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_htmx",
    "ninja",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "workbench.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "workbench.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "workbench.middleware.ExplainRefusals",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "workbench.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "workbench.template_tags",
                "workbench.result_tags",
            ],
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, Any] = {}
if WORKBENCH.database_url:
    try:
        DATABASES["default"] = dj_database_url.parse(WORKBENCH.database_url, conn_max_age=600, conn_health_checks=True)
    except ValueError:
        raise SetupError("WORKBENCH_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from None
else:
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": WORKBENCH.data_dir / DATABASE_FILE,
        "CONN_MAX_AGE": None,
        # With Django's defaults, a transaction that reads and then writes fails at once when another writer is busy.
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
    }

# Files

STATIC_URL = "/static/"
STATIC_ROOT = None if DEBUG else WORKBENCH.data_dir / "static"
STATICFILES_DIRS = [_assets / "static", ("plotly", str(distribution("plotly").locate_file("plotly/package_data")))]
STORAGES = dict(global_settings.STORAGES)
if STATIC_ROOT:
    STORAGES["staticfiles"] = {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"}
WHITENOISE_KEEP_ONLY_HASHED_FILES = True
FILE_UPLOAD_TEMP_DIR = WORKBENCH.scratch_dir
# A rules form has several fields for each of thousands of columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 100_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

# Accounts

AUTH_USER_MODEL = "workbench.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "sesame.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
SESAME_MAX_AGE = timedelta(minutes=WORKBENCH.link_minutes)
SESAME_ONE_TIME = True
AXES_FAILURE_LIMIT = WORKBENCH.sign_in_attempts
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
# Axes asks for locks by address as well, but behind a proxy the whole team has one address.
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

# Security

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
CSRF_FAILURE_VIEW = "workbench.middleware.stale_form"
if WORKBENCH.public_url:
    ALLOWED_HOSTS.append(str(WORKBENCH.public_url.host))
    CSRF_TRUSTED_ORIGINS = [str(WORKBENCH.public_url).rstrip("/")]
    if WORKBENCH.public_url.scheme == "https":
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_SSL_HOST = CSRF_TRUSTED_ORIGINS[0].removeprefix("https://")
        SECURE_REDIRECT_EXEMPT = [r"^health/$"]
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}[{process}] {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "workbench": {"level": WORKBENCH.log_level},
        "worker": {"level": WORKBENCH.log_level},
        "django": {"handlers": [], "level": "WARNING"},
        "axes": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "py4j": {"level": "CRITICAL"},
    },
}
