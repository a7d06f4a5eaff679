"""What a name says about the value that it is given.

A name is read as words, however they are joined: `DB_PASSWORD_PROD`, `dbPasswordProd`, `db.password.prod`. One of them
names a secret, and those around it make that surer (`api key`) or rule it out (`cache key`, `password file`).
"""

import re
import string
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from bridged.secrets.looks import has_random_part
from bridged.secrets.plain_text import PlainText


class Certainty(IntEnum):
    FAINT = 0  # auth_backup
    POSSIBLE = 1  # STRIPE_KEY
    LIKELY = 2  # PASS, password_for_ann
    SURE = 3  # DB_PASSWORD, API_KEY_2


class Name(NamedTuple):
    kind: str
    certainty: Certainty
    word: str


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEANINGS = {
    word: Name(kind, certainty, word)
    for kind, certainty, words in (
        ("password", Certainty.SURE, "password passwd passphrase passcode pwd passwort psk psw pswd rootpw bindpw otp"),
        ("password", Certainty.LIKELY, "pass pw pin"),
        ("secret", Certainty.SURE, "secret credential cred"),
        ("secret", Certainty.POSSIBLE, "salt pepper hmac cookie sessid jsessionid"),
        ("token", Certainty.SURE, "token authorization"),
        ("token", Certainty.POSSIBLE, "auth pat bearer jwt login"),
        ("api_key", Certainty.POSSIBLE, "key"),
        ("api_key", Certainty.FAINT, "api access private license"),
    )
    for word in words.split()
}
# Stems, since these are inflected or take particles. A name in another language is not split into words.
_FOREIGN = {
    stem: Name(kind, certainty, "")
    for kind, certainty, stems in (
        (
            "password",
            Certainty.SURE,
            """mot de passe,mdp,kennwort,wachtwoord,contraseña,contrasena,senha,palavra-passe,parola,parolasi,
            hasło,haslo,heslo,jelszó,salasana,lösenord,passord,adgangskode,lozinka,şifre,sifre,sifresi,
            kata sandi,mật khẩu,парол,κωδικός,
            סיסמ,كلمة المرور,كلمة السر,رمز عبور,گذرواژه,
            पासवर्ड,รหัสผ่าน,パスワード,暗証番号,密码,密碼,口令,비밀번호,비번,패스워드,암호""",
        ),
        ("token", Certainty.LIKELY, "jeton,токен,секрет,トークン,シークレット,令牌,토큰,시크릿"),
        ("api_key", Certainty.LIKELY, "密钥,密鑰,秘钥,金鑰"),
        ("api_key", Certainty.POSSIBLE, "clé,clave,chave,chiave,schlüssel,sleutel,klucz,anahtar,ключ,مفتاح,キー,鍵,키"),
    )
    for stem in re.split(r",\s*", stems)
}
LOGINS = ("auth", "login", "cred", "credential")  # these may name a user and a password together
_MAKES_SURE = {
    "key": _words(
        """api access secret private priv auth signing sign encryption enc master account license licence role client
        app application admin shared subscription consumer hmac jwt session unseal recovery deploy ingest write"""
    ),
    "pass": _words(
        """db database sql mysql pg postgres mongo redis smtp mail email ftp ssh vpn wifi ldap proxy user admin root
        login auth store key sudo become require"""
    ),
}
_MAKES_SURE["pw"] = _MAKES_SURE["pass"]
_RULES_OUT = {
    "key": _words(
        """public pub publishable cache primary foreign unique partition sort range row hash idempotency dedup dedupe
        object s3 bucket kms gpg pgp host issue project lookup map index lock group routing shard schema i18n
        translation query field column tag label name id parent site hot short recv"""
    ),
    "token": _words("max min num per page next continuation pagination cancellation cancel sync pad eos bos unk sep"),
    "pin": _words("version sha commit action gpio led cert"),
}
# After the secret's word, these say that the value is a fact about the secret.
_ATTRIBUTES = _words(
    """id name alias file filename path dir folder url uri endpoint host arn ref type kind format length len size count
    limit version ttl expiry expires expiration timeout lifetime age time date at policy pattern regex rule field label
    prompt hint placeholder message msg error text title header prefix suffix env var variable param algorithm algo
    encoding encryption method mode provider manager helper source location index fingerprint hash sha checksum digest
    commit address audience issuer scope user username email domain usage budget class enabled required reset
    authentication strength command cmd stdin identifier uuid guid etag tenant signature input output"""
)
# These only say which of several it is.
_VARIANTS = _words(
    """prod production dev development stage staging test live local qa old new current previous primary secondary
    backup value data string str base b64 hex raw plain ro rw readonly v"""
)
_IDS = _words("id ids sha hash commit checksum digest etag integrity fingerprint uuid public nonce")
# Defaults such as `postgres` are the words that names are made of. The others are what people say instead of a secret.
_COMMON = _ATTRIBUTES.union(
    _VARIANTS, *_MAKES_SURE.values(), _words("example localhost testing continue proceed nevermind whatever keychain")
)

# The look-aheads only spare the work of refusing the commonest other words, such as `path`, `passed` and `mapping`.
_ENGLISH = (
    "p(?:a(?:ss(?!e[ds]|ing)|t(?![hct]))|w|s[wk]|in(?![gn])|epper|rivate)|s(?:e(?:cret|ss(?:ion)?id)|alt)|c(?:red|ookie)"
    "|a(?:uth|pi|ccess)|l(?:ogin|icense)|token|key|hmac|bearer|jwt|otp"
)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_MAX_HALF = 60
# A lower-case letter after the word is a different word's, as in `keyboard`. Compounds are read by `_meaning`.
_ENGLISH_CUE = re.compile(_ENGLISH)
_NAME_END = re.compile(
    rf"(?:wor[dt]|wd|phrase|code|d|ential|orization)?s?(?![a-z])(?:[._-]{{0,2}}[A-Za-z0-9]){{0,{_MAX_HALF}}}+"
)
_FOREIGN_END = re.compile(r"[a-z\u00c0-\u024f\u0400-\u052f\u05d0-\u05ea]{0,3}+(?![A-Za-z\u00c0-\u024f\u0400-\u052f])")
_LATIN_STEMS = {re.split("[ -]", stem)[0].encode(): stem for stem in _FOREIGN if stem.isascii()}
_LATIN_WORDS = frozenset(_LATIN_STEMS)
_OTHER_STEMS = [stem for stem in _FOREIGN if not stem.isascii()]
_OTHER_LETTER = re.compile(r"[\u00d8-\u1fff\u3040-\ud7ff]")
_ASCII = bytes(range(128))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_COMPOUND = re.compile(r"(.*?)(password|passwd|passphrase|passwort|secret|token|key|pass|pwd|pw|auth|sessid)s?")


def _singular(word: str) -> str:
    return word if word.endswith("ss") else word.removesuffix("s")


def _parts(word: str) -> list[str]:
    """`pgpassword` and `apikey` are two words, and `bypass` and `monkey` one."""
    if word in _MEANINGS or not (match := _COMPOUND.fullmatch(word)) or not match[1]:
        return [word]
    if match[2] in ("key", "pass") and match[1] not in _MAKES_SURE[match[2]]:
        return [word]
    return [word] if match[2] == "auth" and len(match[1]) < 4 else [match[1], match[2]]


def _meaning(before: str, word: str, after: list[str]) -> Name | None:
    if not (name := _MEANINGS.get(_singular(word))) or before in _RULES_OUT.get(name.word, ()):
        return None
    if any(_singular(each) in _ATTRIBUTES for each in after):
        return None
    if before in _MAKES_SURE.get(name.word, ()):
        name = name._replace(certainty=Certainty.SURE)
    if (word in ("tokens", "keys") and before != "api") or not all(
        each in _VARIANTS or each.isdigit() for each in after
    ):
        return name._replace(certainty=Certainty(name.certainty - 1)) if name.certainty else None
    return name


@lru_cache(maxsize=4096)
def meaning_of(name: str, previous_word: str = "") -> Name | None:
    if has_random_part(name):
        return None  # an id, which has `pw` in it by chance
    words = [part for word in _WORD.findall(name) for part in _parts(word.lower())]
    meanings = [
        meaning
        for at, word in enumerate(words)
        if (meaning := _meaning(words[at - 1] if at else previous_word, word, words[at + 1 :]))
    ]
    if not meanings:
        endings = (name.lower(),) if name.isascii() else (name.lower(), name.lower()[:-1])
        return next((_FOREIGN[stem] for stem in _FOREIGN for ending in endings if ending.endswith(stem)), None)
    if meanings[-1].word == "key" and tuple(words[-3:-1]) == ("secret", "access"):
        return Name("aws_secret", Certainty.SURE, "key")
    if meanings[-1].word == "key" and meanings[-1].certainty == Certainty.SURE:
        return meanings[-1]
    return max(reversed(meanings), key=lambda meaning: meaning.certainty)


def names_an_id(text: str) -> bool:
    return not _IDS.isdisjoint(word.lower() for word in _WORD.findall(text))


def names_a_fact(text: str) -> bool:
    """Whether the last word labels something that is no secret, as in `user=` or `request id:`."""
    words = _WORD.findall(text)
    return names_an_id(text) or (bool(words) and _singular(words[-1].lower()) in _ATTRIBUTES)


def is_common(word: str) -> bool:
    return _singular(word.lower()) in _COMMON or word.lower() in _COMMON


def _english_names(plain: PlainText) -> Iterator[tuple[int, int, Name]]:
    text, end = plain.text, 0
    while cue := _ENGLISH_CUE.search(plain.lowered, end):
        if not (rest := _NAME_END.match(text, cue.end())):
            end = cue.start() + 1  # the real one may overlap it, as `pass` does `otp` in `rootPassword`
            continue
        before = text[max(0, cue.start() - _MAX_HALF) : cue.start()]
        outside = before.rstrip(_NAME_CHARACTERS)
        start, end = cue.start() - len(before) + len(outside), rest.end()
        if not plain.affords_a_place():
            plain.give_up(_ENGLISH, cue.start())
            return
        previous_word = outside[:-1].rpartition(" ")[2].lstrip("*_`(\"'").lower() if outside.endswith(" ") else ""
        if name := meaning_of(text[start:end], previous_word if previous_word.isalpha() else ""):
            yield start, end, name


def names_in(plain: PlainText) -> Iterator[tuple[int, int, Name]]:
    """Where each name that may be a secret's starts and ends: the English ones in order, then the others."""
    yield from _english_names(plain)
    stems = [_LATIN_STEMS[word] for word in sorted(plain.words & _LATIN_WORDS)]
    # Dropping the ASCII first is many times quicker than searching it.
    if _OTHER_LETTER.search(plain.text.encode(errors="ignore").translate(None, _ASCII).decode()):
        stems += _OTHER_STEMS
    for stem in stems:
        end = 0
        while (at := plain.lowered.find(stem, end)) >= 0:
            end = at + len(stem)
            if not plain.affords_a_place():
                plain.give_up(stem, at)
                break
            if stem[0] > "\u0900":  # these scripts don't end a word with a space
                yield at, end, _FOREIGN[stem]
            elif rest := _FOREIGN_END.match(plain.text, end):
                yield at, rest.end(), _FOREIGN[stem]
