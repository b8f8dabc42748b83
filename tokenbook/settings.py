from datetime import timedelta

from django.http.request import split_domain_port

from tokenbook import data_dir, environment, mail
from tokenbook.environment import env

DATA_DIR = data_dir.private_dir(env.str("TOKENBOOK_DATA_DIR", ""))
SECRET_KEY = env.str("TOKENBOOK_SECRET_KEY", "") or data_dir.secret_key(DATA_DIR)
COMMAND = ".venv/bin/python manage.py" if data_dir.IN_CHECKOUT else "tokenbook"  # as pages quote it
DEBUG = False
TIME_ZONE = environment.time_zone()
USE_I18N = True
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "中文")]
LOCALE_PATHS = [data_dir.PACKAGE / "locale"]
FORMAT_MODULE_PATH = "tokenbook.locale"
LANGUAGE_COOKIE_AGE = 400 * 86_400  # the longest that browsers keep one
LANGUAGE_COOKIE_HTTPONLY = True
LANGUAGE_COOKIE_SAMESITE = "Lax"

REDIS_URL = environment.redis_url()
CLICKHOUSE_URL = environment.clickhouse_url()
CELERY_APP = "tokenbook.celery.app"
JOB_FUNCTIONS = "tokenbook.job_functions.BY_KIND"
MAX_BACKLOG = environment.whole_number("TOKENBOOK_MAX_BACKLOG", 1_000_000, least=1)
RETENTION_DAYS = environment.whole_number("TOKENBOOK_RETENTION_DAYS", 0)  # 0 keeps everything
QUERY_MEMORY_MB = environment.whole_number("TOKENBOOK_QUERY_MEMORY_MB", 200, least=100)  # in each process
METRICS_KEY = env.str("TOKENBOOK_METRICS_KEY", "").strip()
ALLOW_PRIVATE_HOSTS = env.str("TOKENBOOK_ALLOW_PRIVATE_HOSTS", "").lower().replace(",", " ").split()
vars().update(mail.email_settings())

BASE_URL = environment.base_url()  # the address that people open, with no final slash; may be empty
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if BASE_URL:
    ALLOWED_HOSTS.append(split_domain_port(BASE_URL.partition("://")[2])[0])
    CSRF_TRUSTED_ORIGINS = [BASE_URL]
if _behind_tls := BASE_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 180 * 86_400
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
else:
    SECURE_CROSS_ORIGIN_OPENER_POLICY = None  # browsers only complain of it over plain HTTP
PROXIES = environment.whole_number("TOKENBOOK_PROXIES", int(_behind_tls))

DATABASES = {"default": environment.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pricing",
    "ingest",
    "dashboard",
    "tokenbook",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "ingest.api.middleware.SendersMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.languages.LanguageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "tokenbook.security.HostAndHeadersMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "dashboard.middleware.ColumnCopyMiddleware",
    "dashboard.currency.CurrencyMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "tokenbook.urls"
APPEND_SLASH = False
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [data_dir.ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "dashboard.templatetags.tokenbook"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [data_dir.ASSETS / "static"]
STATIC_ROOT = DATA_DIR / "static"  # `serve` fills it, since the install folder may be read-only
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"},
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
# A lock holds for one name at one address, so a stranger cannot lock a user out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_TEMPLATE = "registration/locked.html"
AXES_CLIENT_IP_CALLABLE = "tokenbook.security.client_address"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "ingest.api.keys.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "ingest.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tokenbook",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Failed sign-ins are left out, since people type passwords where their name belongs.
    # So are outbound requests, since a webhook's URL is a secret.
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        "httpx2": {"level": "WARNING"},
    },
}
