"""Secrets that a command or a call takes by position or by a short flag. A flag like `--password` is an assignment."""

import re
from collections.abc import Iterator

from bridged.secrets.layouts import cookies
from bridged.secrets.looks import Look, Secret
from bridged.secrets.names import Certainty, meaning_of
from bridged.secrets.plain_text import PlainText
from bridged.secrets.values import value_at

_ARGUMENT = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[^\s"'`|;&]{1,200}+){1,6}+"""
_SPACE = r"(?: \\\r?\n[ \t]{0,20}+|[ \t]{1,20}+)"
_OTHERS = rf"(?:{_SPACE}(?!'?PROGRAM ){_ARGUMENT}){{0,16}}?{_SPACE}"  # up to where the program is named again
_FLAGS = rf"(?:{_SPACE}-[\w-]{{1,20}}){{0,4}}{_SPACE}"
_USER = r"[\"']?[\w.@\\/${}-]{1,128}+"
# The programs, what leads from a program's name to the secret, and the look that the secret needs there.
_COMMANDS = (
    ("mysql mysqldump mysqladmin mysqlsh mysqlimport mysqlcheck mariadb", rf"(?:-dump|-admin)?{_OTHERS}-p", Look.WORDS),
    ("7z 7za rar unrar", rf"{_OTHERS}-p", Look.WORDS),
    ("sshpass", rf"{_FLAGS}-p ?", Look.WORDS),
    ("login mongo mongosh mongodump mongorestore mongoexport mongoimport", rf"{_OTHERS}-p[ =]", Look.NUMBERED),
    ("redis valkey", rf"-cli{_OTHERS}-a ", Look.WORDS),
    ("sqlcmd bcp ipmitool mosquitto zip unzip", rf"(?:_[ps]ub)?{_OTHERS}-P ", Look.NUMBERED),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", rf"{_OTHERS}-w ", Look.WORDS),
    ("openssl", rf"{_OTHERS}(?:-k |-pass(?:in|out|word)? [\"']?pass:)", Look.WORDS),
    ("keygen", rf"{_OTHERS}-[NP] ", Look.WORDS),
    ("security", rf" add-[a-z]{{7,8}}-password{_OTHERS}-w ", Look.WORDS),
    ("lftp", rf"{_OTHERS}-u {_USER},", Look.WORDS),
    ("nuget", rf"{_OTHERS}-k ", Look.MIXED),
    ("smbclient rpcclient", rf"{_OTHERS}-U ?{_USER}%", Look.WORDS),
    (
        "curl http",
        rf"{_OTHERS}(?:-[a-zA-Z]{{0,4}}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =]){_USER}:(?!\d+\s)",
        Look.WORDS,
    ),
    ("curl", rf"{_OTHERS}(?:-u ?|--user[ =])(?=[\"']?[\w-]{{1,200}}:[\"']?(?:\s|\Z))", Look.OPAQUE),
    ("sqlplus expdp impdp", rf"{_FLAGS}\w{{1,64}}/", Look.WORDS),
    ("htpasswd", rf"{_FLAGS}(?<=[a-zA-Z] )(?:\S{{0,200}}[./]\S{{1,200}} )?{_USER} ", Look.MIXED),
    ("rabbitmqctl", rf" (?:add_user|change_password) {_USER} ", Look.WORDS),
    ("net", rf" user {_USER} ", Look.MIXED),
    ("vault", r" (?:login|operator unseal) ", Look.OPAQUE),
    ("secret", rf" set{_OTHERS}(?:-b|--body|--value)[ =]", Look.MIXED),
    ("secrets", rf" set{_OTHERS}\w{{1,64}}=", Look.OPAQUE),
    ("snmp snmpwalk snmpget", rf"(?:-server community |{_OTHERS}-[cAX] )", Look.MIXED),
    ("identified", r"(?i: (?:with \w{1,40} )?by )(?=['\"][^'\"]{1,200}['\"](?:;|$| [A-Z]{2})|\S{1,200};)", Look.WORDS),
    ("identified", r"(?<=IDENTIFIED) (?:WITH \w{1,40} )?BY ", Look.WORDS),
    ("securestring", r"(?i:(?<=to-securestring))(?: -AsPlainText| -Force| -String){0,3} ", Look.WORDS),
    ("bcrypt", r"\.(?:hash|compare|check)\w{0,4}\(b?(?=[\"'])", Look.MIXED),
    ("fernet", r"\(b?(?=[\"'])", Look.OPAQUE),
    ("recovery access", r"(?i:[ _]codes?)(?:[:=]| is) ?", Look.MIXED),
    ("2fa mfa otp totp", r"(?i:[ _]seed)(?:[:=]| is)? ?", Look.MIXED),
    ("enable username", r" (?:[\w ]{1,40} )?(?:secret|password) [0-9] ", Look.MIXED),
    ("bearer basic", r" +", Look.OPAQUE),
    ("bearer", r" +(?=[\w.~+/-]{8})(?![a-z]*[A-Z][a-z]{3})", Look.MIXED),
)
_RULES: dict[bytes, list[tuple[re.Pattern[str], Look]]] = {}
for _programs, _lead, _needed in _COMMANDS:
    for _program in _programs.split():
        _RULES.setdefault(_program.encode(), []).append((re.compile(_lead.replace("PROGRAM", _program)), _needed))
_PROGRAMS = frozenset(_RULES)
_TOKEN_TAKERS = ("bearer", "basic", "vault", "nuget", "fernet")

_ANY_PROGRAM = re.compile(
    rf"""\ (?:-(?:(?:u|U|-user|-username)[ =]{_USER}["']?\ -[pP]\             # -u ann -p …
        |(?:u\ |-user[ =]){_USER}:(?!\d++\b)                                # -u ann:…
        |(?P<short>[aksptw])\ (?=["']?(?=[a-z0-9_-]*+[A-Z])[\w+-]{{24}})
        |[aksptwK][ =](?=["']?(?:[0-9a-f]{{16}}){{2,3}}(?![\w./-]))         # too short or long for a commit or SHA-256
        |[kK][ =](?=["']?[0-9a-f]{{32}})
        |[pP]\ (?=["']?(?![a-z]++@\d)[A-Za-z]\w*+[!#$%&*@](?![\w-]*+[./]))(?=\S{{0,40}}\d))
    |/p[: ](?!["']?\w+=))""",
    re.VERBOSE,
)
_READS_A_SECRET = re.compile(r"-stdin|--with-token|sudo -S|passwd|secret (?:put|set|create)|kinit")
_SEARCHES = re.compile(r" ?(?:[ef]?grep|rg|jq|yq|sed|awk)\b")
_HERE_STRING = re.compile(r"<<< ?")
_PIPED = re.compile(
    rf"(?:echo|printf)(?: -[ne]{{1,2}}| [\"']?%s\v?[\"']?)? (?={_ARGUMENT} ?(?:\||>>?)(?P<reader>[^|\n;&]{{1,200}}))"
    r"(?:[\"']?\w{1,32}:(?=[^|\n]{1,200}+\| ?(?:sudo )?chpasswd))?"
)
_COOKIE_FLAG = re.compile(r" -b [\"']?(?=[\w.-]{1,80}=)[^\n\"']*+")
# A call that takes a user and then a password, or a payload and then a key.
_TAKES_A_SECRET = re.compile(
    r"(?:auth|login|credentials?|authenticate|connect(?:ion)?|sign|jwt\.\w{6}|verify)(?: ?= ?)?\Z"
)
_CALL = re.compile(r"\([^,()\n]{1,120}+,(?=[^()\n\"']{0,300}+[\"'])[^()\n]{1,300}+")
_REST_OF_LINE = re.compile(r"[^\n]++")
_LATER_STRING = re.compile(r", ?(?=[\"'])")


def _after_programs(plain: PlainText) -> Iterator[tuple[int, str, Look]]:
    text, lowered = plain.text, plain.lowered
    for word in sorted(plain.words & _PROGRAMS):
        program, end = word.decode(), 0
        while (at := lowered.find(program, end)) >= 0:
            end = at + len(program)
            if (at and lowered[at - 1].isalnum() and lowered[at - 1].isascii()) or text[end : end + 1] not in " \t-_.(":
                continue
            if not plain.affords_a_place():
                plain.give_up(program, at)
                break
            for pattern, needed in _RULES[word]:
                if lead := pattern.match(text, end):
                    yield lead.end(), "token" if program in _TOKEN_TAKERS else "password", needed


def _fed(plain: PlainText, start: int, reader: str) -> Iterator[tuple[int, str, Look]]:
    """What goes into a command or a file is a secret if that is known to read one, or names one."""
    if not plain.affords_a_place() or _READS_A_SECRET.search(reader):
        yield start, "password", Look.WORDS
    elif not _SEARCHES.match(reader):
        for name in filter(None, map(meaning_of, reader.replace("/", " ").split())):
            if name.certainty:
                yield start, name.kind, Look.MIXED if name.certainty >= Certainty.LIKELY else Look.OPAQUE


def _places(plain: PlainText) -> Iterator[tuple[int, str, Look]]:
    """Where a secret would start, its kind, and the look that it needs."""
    text, lowered = plain.text, plain.lowered
    yield from _after_programs(plain)
    for lead in _ANY_PROGRAM.finditer(text):
        yield lead.end(), "password", Look.RANDOM if lead["short"] else Look.MIXED
    for call in _CALL.finditer(text):
        if _TAKES_A_SECRET.search(lowered, max(0, call.start() - 20), call.start()):
            for lead in _LATER_STRING.finditer(text, *call.span()):
                yield lead.end(), "password", Look.MIXED
    if b"echo" in plain.words or b"printf" in plain.words:
        for lead in _PIPED.finditer(text):
            yield from _fed(plain, lead.end(), lead["reader"])
    for lead in _HERE_STRING.finditer(text):
        yield from _fed(plain, lead.end(), text[max(0, lead.start() - 200) : lead.start()].rpartition("\n")[2])


def arguments(plain: PlainText) -> Iterator[Secret]:
    text, unjudged = plain.text, range(0)
    for start, kind, needed in _places(plain):
        if start in unjudged:
            continue
        if not plain.affords_a_place():
            if rest := _REST_OF_LINE.match(text, start):
                yield Secret(kind, *rest.span())
                unjudged = range(*rest.span())
        elif (value := value_at(text, start)) and value.look >= needed:
            yield value.as_finding(kind)
    for flag in _COOKIE_FLAG.finditer(text) if " -b " in text else ():
        yield from cookies(plain, *flag.span())
