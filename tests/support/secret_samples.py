"""This module makes random fake secrets in the kinds of text that developers paste into a prompt."""

import base64
import json
import random
import string

ALNUM = string.ascii_letters + string.digits
URLSAFE = ALNUM + "-_"
HEX = "0123456789abcdef"
DOMAIN = "larkfieldworks.internal"


def _b64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def samples(seed):
    """Return a dict from each kind of secret to a pair of the pasted text and the secret value in it."""
    rng = random.Random(seed)
    found = {}

    def chars(count, alphabet=ALNUM):
        return "".join(rng.choices(alphabet, k=count))

    def add(kind, template, *pieces):
        value = "".join(pieces)
        found[kind] = (template.replace("<host>", DOMAIN).replace("<value>", value), value)

    text = "The push gives a 403 with <value> even though it has the repo scope. Why?"
    add("github_token", text, "gh", "p_", chars(36))
    text = "git clone https://oauth2:<value>@git.<host>/platform/billing.git"
    add("gitlab_token", text, "gl", "pat-", chars(20, URLSAFE))
    text = "[staging]\nregion = eu-west-1\naws_secret_access_key = <value>\n"
    add("aws_secret_key", text, chars(40, ALNUM + "+/"))
    text = 'client = OpenAI(api_key="<value>", timeout=30)'
    add("openai_key", text, "sk", "-proj-", chars(74, URLSAFE), "T3Bl", "bkFJ", chars(74, URLSAFE))
    text = "export ANTHROPIC_API_KEY=<value>"
    add("anthropic_key", text, "sk", "-ant-", "api03-", chars(93, URLSAFE), "AA")
    text = "Refunds fail in production since we switched to <value>, can you check the client?"
    add("stripe_key", text, "sk", "_li", "ve_", "51", chars(97))
    text = "slack = WebClient('<value>')"
    add("slack_bot_token", text, "xo", "xb-", chars(13, string.digits), "-", chars(13, string.digits), "-", chars(24))
    text = '<script src="https://maps.<host>/api/js?key=<value>&callback=initMap"></script>'
    add("google_api_key", text, "AI", "za", "Sy", chars(33, URLSAFE))
    add("npm_token", "//npm.<host>/:_authToken=<value>", "np", "m_", chars(36))
    text = "mail:\n  host: smtp.<host>\n  user: apikey\n  pass: <value>\n"
    add("sendgrid_key", text, "S", "G.", chars(22, URLSAFE), ".", chars(43, URLSAFE))
    text = "AccountName=larkfieldmedia;AccountKey=<value>;BlobEndpoint=https://blob.<host>/"
    add("azure_storage_key", text, base64.b64encode(rng.randbytes(64)).decode())

    header, claims = {"alg": "HS256", "typ": "JWT"}, {"sub": chars(12, HEX), "exp": rng.randrange(17 * 10**8, 2**31)}
    parts = [json.dumps(part, separators=(",", ":")).encode() for part in (header, claims)] + [rng.randbytes(32)]
    text = "2025-03-11T09:42:17Z WARN gateway: upstream rejected <value> on GET /v2/orders (401)"
    add("jwt", text, ".".join(_b64url(part) for part in parts))

    label = " ".join(["RSA", "PRIV" + "ATE", "KEY"])
    lines = [chars(64, ALNUM + "+/") for _ in range(24)] + [base64.b64encode(rng.randbytes(40)).decode()]
    text = "\n".join(["The deploy job cannot load this:", f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])
    found["private_key"] = (text, rng.choice(lines[1:-1]))

    add("database_url", "DATABASE_URL=postgresql://orders_app:<value>@db.<host>:5432/orders", chars(18))
    add("mysql_flag", "mysqldump -h mysql.<host> -u backup -p<value> shop > shop.sql", chars(14))
    add("curl_basic_auth", "curl -sS -u deploy:<value> https://ci.<host>/job/release/api/json", chars(34, HEX))
    text = "GET /account HTTP/1.1\nHost: app.<host>\nCookie: theme=dark; sessionid=<value>\n"
    add("login_cookie", text, chars(32, string.ascii_lowercase + string.digits))
    text = '{"client_id": "reports-web", "client_secret": "<value>", "issuer": "https://sso.<host>"}'
    add("oauth_client_secret", text, chars(32))
    text = "DEBUG = False\nSECRET_KEY = '<value>'\nALLOWED_HOSTS = ['shop.<host>']\n"
    add("django_secret_key", text, chars(50, string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)"))
    text = "Log in to admin.<host> as maria, the password is <value> and there is no 2FA on staging."
    add("password_in_prose", text, chars(1, string.ascii_uppercase), chars(9), chars(2, string.digits), chars(1, "!#$"))
    return found
