"""Secrets that say what they are: tokens with their issuer's prefix, and private keys."""

import re
from collections.abc import Iterator

from bridged.secrets.looks import Look, Secret
from bridged.secrets.plain_text import PlainText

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
    ("private_key", "LS0tLS1CRUdJTi", r"(?=[A-Za-z0-9+/]{0,16}(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF))[A-Za-z0-9+/]{40,}=*"),
    ("password", "$", r"(?:2[abxy]|apr1|argon2id?|[15689y])\$(?=(?:[\w./=,+]{0,40}+\$){0,3}?[\w./+]{22})[\w./$=,+]++"),
    ("token", "key-", r"(?<![_-]key-)[a-f0-9]{32}(?![\w-])"),
)
# Issuers whose prefix is enough, if a long run that looks random follows it.
_PREFIXES = """
    1//0 ABSK AKCp ATATT ATBB ATCTT bkua_ CCIPAT_ CLOJARS_ cmVmdGtu dapi dckr_oat_ dt0c01. duffel_ EAAA eyJrIjoi EZAK
    figd_ FLWSECK fm2_ fo1_ glagent- glc_ glimt- glsa_ GR1348941 HRKU- hvb. IGQV lsv2_ LTAI nfp_ NRAA- NRAK- NRII-
    NRIQ- ntn_ nvapi- ops_eyJ oy2 pcsk_ phx_ PMAK- pplx- pscale_ pul- rdme_ re_ rnd_ rubygems_ sgp_ sha256~ shippo_
    sk-lf- sk.eyJ sk_ slk_ sntrys_ sntryu_ sq0atp- sq0csp- sqa_ sqp_ squ_ tskey- wandb_ xkeysib- xoxe. xsmtpsib-
""".split()  # noqa: SIM905
_SHAPES = (
    r"[0-9a-f]{32}-us\d{1,2}(?![\w-])",  # Mailchimp
    r"[\w~.]{3}\dQ~[\w~.-]{30,33}[\w~-]",  # Microsoft Entra
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
    r"dp\.[a-z]{2,5}\.(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}",  # Doppler
    r"[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{18,26}",  # Azure
    r"00D[A-Za-z0-9]{12}![\w.]{90,}",  # Salesforce
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",  # Airtable
    r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}",  # Discord
    rf"(?:{'|'.join(map(re.escape, _PREFIXES))})[\w+=-]{{20,}}+(?:\.[\w-]{{20,}}+)?",
    # Most newer issuers: a word or three, then more random characters than an object's id has.
    r"(?!sha\d|cs_)(?:[a-z][a-z0-9]{1,11}[_-]|[A-Z]{2,10}[_-]){1,3}"
    r"(?:(?=[a-z0-9]*+[A-Z])(?=[A-Z0-9]*+[a-z])[A-Za-z0-9]{32}|(?=[0-9a-fA-F]*+[g-zG-Z])[A-Za-z0-9]{40}"
    r"|(?=(?:[a-z0-9_-]{0,9}+[A-Z]){8})(?=(?:[A-Z0-9_-]{0,12}+[a-z]){8})(?=(?:[A-Za-z_-]{0,30}+\d){3})[\w-]{40})[\w-]*+",
)
# A token may follow an escape that was left, as in `%20ghp_...`, though that ends in a letter or digit.
_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))"
# The empty groups say which one matched.
_KNOWN = re.compile(
    _START + "(?:" + "|".join(f"{re.escape(prefix)}(?:{rest})()" for _, prefix, rest in _TOKENS) + ")",
    re.ASCII,
)
_SHAPE = re.compile(rf"{_START}(?:{'|'.join(_SHAPES)})", re.ASCII)
_JWT = re.compile(rf"{_START}eyJ{_URL_SAFE}{{8,}}+(?P<rest>\.{_URL_SAFE}*+(?:\.(?!md\b){_URL_SAFE}++){{1,3}})?")
# How an example that has a real prefix ends.
_STAND_IN = re.compile(r"(?:[_-][xX]{8,}+|IAX{16}|(?:[_-][a-z]{2,12}+){4})\Z")
_TELEGRAM = re.compile(rf":AA(?<=\d{{8}}:AA){_URL_SAFE}{{32,}}")
# Every token is one long word. Few words are, and `bytes.find` passes over the rest far faster than any pattern.
_IN_A_WORD = bytes(ord("w" if re.match(r"[\w.+/=~$,%!-]", chr(code), re.ASCII) else " ") for code in range(256))
_MIN_LENGTH = 16
# Most paths and identifiers: short words and numbers, which no issuer's token is made of.
_PLAIN = re.compile(r"(?:(?!xox|sk-)(?:[A-Za-z]{1,15}+|[0-9]{1,4}+)(?![A-Za-z0-9])|[^A-Za-z0-9])++")


def _long_words(text: str) -> Iterator[tuple[int, int]]:
    outline, end = text.encode("ascii", "replace").translate(_IN_A_WORD) + b" ", 0
    while (start := outline.find(b"w" * _MIN_LENGTH, end)) >= 0:
        end = outline.find(b" ", start)
        yield start, end


def _without_emphasis(kind: str, text: str, start: int, end: int) -> Secret:
    """Underscores that close an emphasis are not part of the token, though its alphabet has them."""
    before = text[max(0, start - 3) : start]
    opened = len(before) - len(before.rstrip("_"))
    return Secret(kind, start, end - opened if text.endswith("_" * opened, start, end) else end)


def tokens(plain: PlainText) -> Iterator[Secret]:
    text = plain.text
    for start, end in _long_words(text):
        if _PLAIN.fullmatch(text, start, end):
            continue
        for match in (known := list(_KNOWN.finditer(text, start, end))):
            if not _STAND_IN.search(match[0][-100:]):
                yield _without_emphasis(_TOKENS[(match.lastindex or 0) - 1][0], text, *match.span())
        for match in _JWT.finditer(text, start, end):
            if match["rest"]:
                known.append(match)
                yield _without_emphasis("jwt", text, *match.span())
        if known or text.startswith("//", start):  # a loose shape would take in the words around; URLs are full of ids
            continue
        for match in _SHAPE.finditer(text, start, end):
            parts = match[0][-32:], max(re.split("[_-]", match[0]), key=len)
            if any(plain.look_of(part) >= Look.OPAQUE for part in parts):
                yield _without_emphasis("token", text, *match.span())
    for match in _TELEGRAM.finditer(text):
        digits = text[max(0, match.start() - 12) : match.start()]
        yield Secret("token", match.start() - len(digits) + len(digits.rstrip("0123456789")), match.end())


# Private keys. The opening line alone is no secret, and notes do quote it.

_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_GAP = r"""(?:[\s>"',#\\]|\+(?=\s))*+"""
_KEY_HEADERS = rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment): (?:(?!-----)[^\n\v\\]){{0,100}}+){{0,4}}+"
_KEY_END = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = re.compile(rf"((?:[^-]++|-(?!----))*+){_KEY_END}")
_KEY_MATERIAL = re.compile(rf"[A-Za-z0-9+/=]{{40}}|\A{_KEY_HEADERS}{_KEY_GAP}(?:MI|[A-Za-z0-9+/=]{{8}})")
_KEY_CUT_SHORT = re.compile(
    rf"{_KEY_HEADERS}(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}}+)++(?:[\r\n\v]{{1,2}}[A-Za-z0-9+/]{{1,15}}=+)?"
)


def private_keys(text: str) -> Iterator[Secret]:
    for begin in _KEY_BEGIN.finditer(text):
        body = _KEY_BODY.match(text, begin.end())
        if not (body and _KEY_MATERIAL.search(body[1])):
            body = _KEY_CUT_SHORT.match(text, begin.end())
        if body:
            yield Secret("private_key", begin.start(), body.end())
