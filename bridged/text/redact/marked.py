"""Secrets that say what they are: tokens with their issuer's prefix, and private keys."""

import re
from collections.abc import Iterator

from bridged.text.redact.finding import Finding

_URL_SAFE = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_TOKENS = (
    ("anthropic_key", "sk-", rf"ant-{_URL_SAFE}{{20,}}"),
    ("openrouter_key", "sk-", r"or-v1-[a-f0-9]{32,}"),
    ("openai_key", "sk-", rf"(?:proj|svcacct|admin|None)-{_URL_SAFE}{{20,}}|{_ALNUM}{{20,}}"),
    ("github_token", "gh", rf"[pousr]_{_ALNUM}{{20,}}"),
    ("github_token", "github_pat_", r"[A-Za-z0-9_]{22,}"),
    ("gitlab_token", "gl", rf"(?:pat|dt|rt|ptt|cbt|oas|soat|ft)-{_URL_SAFE}{{20,}}(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?"),
    ("aws_key_id", "A", r"[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google_key", "AIza", rf"{_URL_SAFE}{{30,}}"),
    ("google_key", "GOCSPX-", rf"{_URL_SAFE}{{20,}}"),
    ("google_token", "ya29.", rf"(?:[a-z]\.)?{_URL_SAFE}{{20,}}"),
    ("slack_token", "x", r"(?:ox[abcdeoprs]|app)-[0-9][A-Za-z0-9-]{10,}"),
    ("stripe_key", "sk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("stripe_key", "rk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("stripe_key", "whsec_", r"[A-Za-z0-9+/]{24,}=*"),
    ("npm_token", "npm_", rf"{_ALNUM}{{30,}}"),
    ("pypi_token", "pypi-", rf"AgE{_URL_SAFE}{{30,}}"),
    ("huggingface_token", "hf_", rf"{_ALNUM}{{30,}}"),
    ("sendgrid_key", "SG.", rf"{_URL_SAFE}{{16,64}}\.{_URL_SAFE}{{20,}}"),
    ("groq_key", "gsk_", rf"{_ALNUM}{{40,}}"),
    ("xai_key", "xai-", rf"{_ALNUM}{{40,}}"),
    ("digitalocean_token", "do", r"[opr]_v1_[a-f0-9]{40,}"),
    ("docker_token", "dckr_pat_", rf"{_URL_SAFE}{{20,}}"),
    ("shopify_token", "shp", r"(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}"),
    ("supabase_key", "sb", rf"p_[a-f0-9]{{40,}}|_secret_{_URL_SAFE}{{20,}}"),
    ("linear_key", "lin_api_", rf"{_ALNUM}{{32,}}"),
    ("vault_token", "hvs.", rf"{_URL_SAFE}{{24,}}"),
    ("age_key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
)
# A token may follow an escape, as in `\nghp_...` or `%3Dghp_...`, though that ends in a letter or digit.
_BOUNDARY = r"(?:(?<![A-Za-z0-9]{0})|(?<=\\[nrt]{0})|(?<=%[0-9A-F]{{2}}{0}))"


def _opening(literal: str) -> str:
    return re.escape(literal) + _BOUNDARY.format(re.escape(literal))


_TOKEN_RULES = [(kind, prefix, re.compile(f"{_opening(prefix)}(?:{rest})")) for kind, prefix, rest in _TOKENS]
_JWT = re.compile(rf"{_opening('eyJ')}{_URL_SAFE}{{8,}}+(?P<rest>\.{_URL_SAFE}*+(?:\.{_URL_SAFE}++){{1,3}})?")


def _without_emphasis(kind: str, text: str, start: int, end: int) -> Finding:
    """Underscores that close an emphasis are not part of the token, though its alphabet has them."""
    before = text[max(0, start - 3) : start]
    opened = len(before) - len(before.rstrip("_"))
    return Finding(kind, start, end - opened if text.endswith("_" * opened, start, end) else end)


def tokens(text: str) -> Iterator[Finding]:
    for kind, prefix, pattern in _TOKEN_RULES:
        if prefix in text:
            for match in pattern.finditer(text):
                yield _without_emphasis(kind, text, *match.span())
    for match in _JWT.finditer(text):
        if match["rest"]:
            yield _without_emphasis("jwt", text, *match.span())


# Private keys. The opening line alone is no secret, and notes do quote it.

_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_GAP = r"""(?:\\[nr]|[\s>"',#\\]|\+(?=\s))*+"""
_KEY_HEADERS = rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment): (?:(?!-----)[^\n\\]){{0,100}}+){{0,4}}+"
_KEY_END = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = re.compile(rf"((?:[^-]++|-(?!----))*+){_KEY_END}")
_KEY_MATERIAL = re.compile(rf"[A-Za-z0-9+/=]{{40}}|\A{_KEY_HEADERS}{_KEY_GAP}(?:MI|[A-Za-z0-9+/=]{{8}})")
_KEY_CUT_SHORT = re.compile(
    rf"{_KEY_HEADERS}(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}}+)++(?:(?:\r?\n|\\n)[A-Za-z0-9+/]{{1,15}}=+)?"
)


def private_keys(text: str) -> Iterator[Finding]:
    for begin in _KEY_BEGIN.finditer(text):
        body = _KEY_BODY.match(text, begin.end())
        if not (body and _KEY_MATERIAL.search(body[1])):
            body = _KEY_CUT_SHORT.match(text, begin.end())
        if body:
            yield Finding("private_key", begin.start(), body.end())
