"""Every token here is fake, and is joined from parts so that scanners do not flag this file."""

import base64
import copy
import runpy
import string
from collections import Counter
from random import Random

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from scratch import REPOSITORY

from bridged.secrets import Secret, find, redact, redact_value
from bridged.secrets.plain_text import MAX_PLACES

ALL = ("email", "phone", "card")
BODY = "aB3dE5gH7j" * 4
SHORT = "q7Lm2xVt" + "9KpR4wZb"
HEX = "0a1b2c3d" * 8
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
CARD = "4111" + "1111" * 3
TOKENS = [
    *(("anthropic_key", f"sk-ant-{sort}-{BODY}_-{BODY}") for sort in ("api03", "oat01")),
    *(("openai_key", f"sk-{sort}{BODY}") for sort in ("", "proj-", "svcacct-")),
    *(("github_token", f"gh{sort}_{BODY}") for sort in "pousr"),
    ("github_token", f"github_pat_{BODY}_{BODY}"),
    ("openrouter_key", "sk-or-v1-" + HEX),
    ("gitlab_token", "glpat-" + BODY),
    ("aws_key_id", "AKIA" + "A1B2" * 4),
    ("aws_key_id", "ASIA" + "A1B2" * 4),
    ("google_key", "AIza" + BODY[:35]),
    ("google_key", "GOCSPX-" + BODY),
    ("google_token", "ya29." + BODY),
    ("slack_token", "xoxb" + "-1234-5678-" + BODY),
    ("stripe_key", "sk_live_" + BODY),
    ("stripe_key", "rk_test_" + BODY),
    ("stripe_key", "whsec_" + BODY),
    ("npm_token", "npm_" + BODY),
    ("pypi_token", "pypi-AgE" + BODY),
    ("huggingface_token", "hf_" + BODY),
    ("sendgrid_key", f"SG.{BODY[:22]}.{BODY}"),
    ("groq_key", "gsk_" + BODY),
    ("xai_key", "xai-" + BODY),
    ("digitalocean_token", "dop_v1_" + HEX),
    ("docker_token", "dckr_pat_" + BODY),
    ("shopify_token", "shpat_" + HEX),
    ("supabase_key", "sbp_" + HEX),
    ("linear_key", "lin_api_" + BODY),
    ("vault_token", "hvs." + BODY),
    ("age_key", "AGE-SECRET-KEY-1" + HEX.upper()),
    ("jwt", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
]
PERSONAL = [
    *(("email", email) for email in ("ann@example.com", "a.b+c@mail.example.co.uk")),
    *(("phone", phone) for phone in ("+14155550123", "+44 (0)20 7946 0958", "(415) 555-0123", "415-555-0123")),
    *(("phone", phone) for phone in ("415.555.0123", "090-1234-5678", "020 7946 0958", "06 12 34 56 78")),
    *(("card", card) for card in (CARD, "4111" + " 1111" * 3, "5555-" * 3 + "4444", "3782 " + "822463 10005")),
]
FRAMES = ["{}", "Use {}.", "({})", "[{}]", "**{}**", "`{}`", "_{}_", "__{}__", "鍵は{}です", '"{}",', "İ {} x"]
FRAMES += ["\x1b[1;32m{}\x1b[0m", "\\u001b[32m{}\\u001b[0m", "&quot;{}&quot;"]
AWKWARD = [
    *(("password", frame) for frame in ("DB_PASSWORD_PROD={}", "PASS={}", "mysql -u root -p{}", "docker login -p {}")),
    *(("password", frame) for frame in ("<password>{}</password>", "password: str = '{}'")),
    *(("password", frame) for frame in ("Пароль: {}", "Mot de passe : {}", "Şifre: {}")),
    *(("api_key", frame) for frame in ("API_KEY_2={}", "STRIPE_KEY={}", "APP_KEY=base64:{}")),
    *(("token", frame) for frame in ("https://{}@github.com/a/b", "Authorization: ApiKey {}")),
    ("token", "Set-Cookie: session={}"),
]
IN_CONTEXT = [
    ("password", "password={}", "hunter"),
    ("password", "export DB_PASS={} # local", "s3cr3t!"),
    ("password", "PGPASSWORD={} psql", "postgres"),
    ("password", "db:\n  password: {}\n", "swordfish"),
    ("password", '{{"password": "{}", "a": 1}}', "correct horse battery"),
    ("password", '{{\\"password\\": \\"{}\\"}}', "swordfish"),
    ("password", "password = '{}'", "swordfish"),
    ("password", "mysql --password {} -h db", "hunter2x"),
    ("password", "mysql --password={} -h db", "hunter2x"),
    ("password", "**Password:** {}", "hunter2x"),
    ("password", "- **Password**: `{}`", "swordfish"),
    ("password", "The password is {}.", "hunter2x"),
    ("password", "The password is {}.", "hunter2"),
    ("password", "The password is {}.", "Summer2024"),
    ("password", "The password is **{}**, I think", "hunter2x"),
    ("password", "the password for staging is {} now", "Tr0ub4dor&3"),
    ("password", "パスワードは{}です", "hunter2x"),
    ("password", "postgres://app:{}@db", "swordfish"),
    ("password", "redis://:{}@db.example.com:6379/0", "p@ss:w0rd"),
    ("password", "https://host/?user=a&password={}&next=1", "swordfish"),
    ("password", "Server=db;Pwd={};Database=a", "hunter2x"),
    ("password", "curl -u admin:{} https://host", "hunter2x"),
    ("token", "https://host/?access_token={}&a=1", HEX),
    ("token", "Authorization: Bearer {}.", BODY),
    ("token", '"Authorization": "Basic {}"', "dXNlcjpw" + "YXNzMQ=="),
    ("token", "The token is {}.", BODY),
    ("secret", "JWT_SECRET={}", "supersecret"),
    ("secret", "clientSecret: '{}'", BODY),
    ("api_key", "X-Api-Key: {}", "123e4567-e89b-12d3-a456-426614174000"),
    ("api_key", "API key: {}", HEX),
    ("aws_secret", "aws_secret_access_key = {}", BODY[:20] + "/+" + BODY[:18]),
    ("github_token", "GITHUB_TOKEN={}", "ghp_" + BODY),
    ("github_token", "first\\n{}", "ghp_" + BODY),
    ("slack_webhook", "(https://hooks.slack.com/services/{}).", "T0123/B0123/" + BODY),
    ("discord_webhook", "https://discord.com/api/webhooks/123/{}", BODY),
    ("phone", "Phone: {}", "4155550123"),
    ("password", '{{"password": "{}"}}', 'ab\\"#cd\\ne'),
    ("password", "\x1b[36mpassword\x1b[0m=\x1b[33m{}\x1b[0m", SHORT),
    ("password", "| Host | Password |\n|---|---|\n| db1 | `{}` |\n| db2 | ask |", "Summer2024"),
    ("password", "SSH key passphrase: {}", "otter-garden-marble-island"),
    ("password", 'It is locked with the passphrase "{}".', "otter-garden-marble-island"),
    ("api_key", 'app.secret_key = "{}"', "otter-garden-marble-island"),
    ("password", "Use {} as the password", "garden7"),
    ("token", "$ echo $API_TOKEN\n{}\n$ ls", BODY),
    ("token", "Can you try the token {}?", BODY),
    ("api_key", "They sent a new API key, {}, today", HEX[:32]),
    ("api_key", "API keys:\n- dev: none\n- prod: {}", HEX[:32]),
    ("token", "NEO4J_AUTH=neo4j/{}", "Garden2024"),
    ("secret", "Seed phrase: {}.", " ".join(["otter", "garden", "marble"] * 4)),
    *((kind, frame, SHORT) for kind, frame in AWKWARD),
]
HARMLESS = [
    "commit " + HEX[:40],
    "123e4567-e89b-12d3-a456-426614174000",
    "v1.2.3 1.2.3+20240101 10.0.19045.3803 192.168.100.1234",
    "/usr/lib/task-runner-configuration-directory/file.py",
    "git@github.com:owner/repo.git",
    "ssh deploy@host.example.com",
    "ssh -i key.pem -p 22 deploy@host.example.com",
    "scp a deploy@host.example.com:/srv",
    "ssh://deploy@host.example.com:22/repo",
    "pkg@1.2.3 @scope/pkg@latest icon@2x.png",
    "http://localhost:3000/@user http://localhost:3000?to=a@b",
    "TOKEN=$TOKEN password=${DB_PASSWORD} password=<password> password={{ vault }}",
    "postgres://app:$PASSWORD@db postgres://user:password@db postgres://app:***@db",
    'password = os.environ["PASSWORD"]',
    "password=os.getenv('A') token=self.token secret=process.env.SECRET password=db_password",
    "token: str",
    "info(token=token).sha",
    "password: str",
    "password: Optional[str] = None",
    "API_KEY=your-api-key-here",
    "PASSWORD=\nHOST=db1",
    "max_tokens=4096 tokens: 1200 token_count: 12345678",
    "The password is stored in the vault. The token is short-lived. Password: ask the owner.",
    "The password is bcrypt-hashed, and the token is base64-encoded.",
    "Use Bearer authentication, or Authorization: Bearer $TOKEN.",
    "docker login --password-stdin; the --password flag",
    "`pwd` is `/workspace`, PWD=/workspace",
    "primary key: " + HEX,
    f"It starts with {BEGIN} and ends with {END}.",
    "2024-01-15 01-02-2024 2024-01-15T10:30:00+09:00 1705312200 1705312200000 8080:8080 +1200 -300 +35.6812362",
    "4111" + "1111" * 2 + "1112",
    "0." + CARD,
    "GITHUB_TOKEN=ghp_" + "x" * 36,
    "sk-proj-" + "your-key-goes-here-do-not-commit",
    "Password reset mails use template2024.",
    "Reset the password, Ubuntu22 needs it. Use sqlite3 for the password.",
    "The password is auto-generated-each-deploy",
    "login: github:octocat99",
    'secret: "orders-database-prod-main"',
    "Cloudflare API token for zone " + HEX[:32],
    HEX[:40] + " is the token fix",
    "$ git rev-parse fix/token\n" + HEX[:40],
    "react@18.2.0-rc.next",
    "n_pass=42",
    "render_pass=shadow",
    "secret: projects/12/secrets/db",
    "secret: projects/123456789012/secrets/db",
    "access_token=APPID|SECRET",
    "Restart getty@tty1.target after upgrades",
    "Restart app@blue.target after upgrades",
]


@pytest.mark.parametrize(("kind", "token"), TOKENS + PERSONAL, ids=[kind for kind, _ in TOKENS + PERSONAL])
def test_a_token_is_masked_wherever_prose_puts_it(kind, token):
    for frame in FRAMES:
        assert redact(frame.format(token), ALL) == (frame.format(f"[REDACTED:{kind}]"), {kind: 1})


@pytest.mark.parametrize(("kind", "frame", "secret"), IN_CONTEXT)
def test_only_the_value_is_masked(kind, frame, secret):
    assert redact(frame.format(secret), ALL) == (frame.format(f"[REDACTED:{kind}]"), {kind: 1})


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_survives(text):
    assert redact(text, ALL) == (text, {})


def drawn(alphabet, length):
    return lambda random: "".join(random.choices(alphabet, k=length))


ALNUM = string.ascii_letters + string.digits
RANDOM_VALUES = [
    *((frame, drawn(ALNUM, 16)) for _, frame in AWKWARD),
    ("postgres://app:{}@db", lambda random: base64.b64encode(random.randbytes(24)).decode()),
    ("DB_PASSWORD='{}'", drawn(ALNUM + string.punctuation.replace("'", ""), 16)),
    ("SECRET_KEY = '{}'", drawn(string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50)),
]


@pytest.mark.parametrize(("frame", "draw"), RANDOM_VALUES, ids=[frame for frame, _ in RANDOM_VALUES])
def test_a_random_value_is_masked_whatever_it_happens_to_hold(frame, draw):
    """A few in a thousand spell a path or a placeholder."""
    random, start = Random(1), frame.index("{")
    values = [draw(random) for _ in range(400)]
    spans = [[(each.start, each.end - len(value)) for each in find(frame.format(value))] for value in values]
    assert spans.count([(start, start)]) >= 396


@pytest.mark.parametrize(("file", "share"), [("tuned.txt", 0.97), ("variations.txt", 0.8)])
def test_the_shapes_that_the_rules_were_tuned_on_stay_right(file, share):
    folder = REPOSITORY / "benchmarks" / "shapes"
    shapes = runpy.run_path(str(folder / "__init__.py"))["read_shapes"](folder / file)
    samples = [sample for shape in shapes for sample in shape.samples(3)]
    assert [each.text for each in samples if not each.secrets and find(each.text, ALL)] == []
    masked = [each.is_right(find(each.text)) for each in samples if each.secrets]
    assert sum(masked) / len(masked) > share
    assert [each.text for each in samples if find(redact(each.text)[0])] == []


@pytest.mark.parametrize("name", ["{}.md", "deploy-{}.md", "old_{}.md", "key {} for ci.md", "{}/note.md"])
def test_a_key_in_a_path_is_masked(name):
    path = "/home/ann/.claude/projects/-home-ann-shop/memory/" + name
    for kind, token in (each for each in TOKENS if not each[1].startswith("whsec_")):  # its alphabet has a slash
        assert redact(path.format(token))[0] == path.format(f"[REDACTED:{kind}]")


def test_ordinary_paths_survive():
    random = Random(1)
    for word in ("token", "api-key", "password", "secret", "auth", "sk-learn", "agent"):
        for _ in range(50):
            digest, short = random.randbytes(20).hex(), drawn(ALNUM, 8)(random)
            uuid = "-".join(random.randbytes(length).hex() for length in (4, 2, 2, 2, 6))
            path = f"/tmp/{word}_{short}/projects/-home-ann-{word}-v2/{uuid}/{word}-{digest}/{word}_2024-01-15.md"
            assert find(path) == []


def test_past_the_limit_a_line_that_may_hold_a_value_is_masked_from_its_name_on():
    lines = ["a key: lost"] * (MAX_PLACES + 1) + ["the key is lost", f"and PASS={SHORT} too"]
    masked = redact("\n".join(lines))[0].split("\n")
    assert masked[-4:] == ["a key: lost", "a [REDACTED:secret]", "the key is lost", "and [REDACTED:secret]"]


@pytest.mark.parametrize("frame", ["Пароль: {}", "mysql -p{}", "x -u ann -p {}", "postgres://app:{}@db", "ab_{0}{0}"])
def test_past_the_limit_a_secret_beside_its_cue_is_still_masked(frame):
    assert SHORT not in redact("key\n" * MAX_PLACES + frame.format(SHORT))[0]


def test_a_column_of_secrets_is_masked_past_the_limit_and_the_other_columns_stay():
    rows = redact("user,password\n" + f"ann,{SHORT}\n" * (MAX_PLACES + 5))[0].splitlines()
    assert set(rows[1:]) == {"ann,[REDACTED:password]"}


def test_a_text_that_is_too_costly_to_read_again_loses_what_touches_a_finding():
    masked = redact("key\n" * MAX_PLACES + "+14155550123" * 50 + " b", ALL)[0]
    assert masked.endswith("key\n[REDACTED:phone] b")


def test_personal_data_is_masked_only_by_the_kinds_given():
    text = f"ann@example.com, +14155550123, {CARD}"
    assert find(text) == []
    assert find(text, ["email"]) == [Secret("email", 0, 15)]
    assert redact(text, ["phone", "card"])[1] == {"phone": 1, "card": 1}


@pytest.mark.parametrize("end", [END, ""])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n> ", " "])
@pytest.mark.parametrize("headers", [[], ["Proc-Type: 4,ENCRYPTED", ""]])
def test_a_private_key_is_masked_and_keeps_its_lines(end, newline, headers):
    key = newline.join([BEGIN, *headers * (newline != " "), BODY, BODY, *([end] if end else [])])
    breaks = "".join(character for character in key if character in "\r\n")
    assert redact(f"Key: {key}\nRotate it.")[0] == f"Key: [REDACTED:private_key]{breaks}\nRotate it."


def test_a_private_key_that_is_cut_short_loses_its_short_last_line():
    assert redact(f"{BEGIN}\n{BODY}\naB3d==\nRotate it.")[0] == "[REDACTED:private_key]\n\n\nRotate it."


def test_a_chain_of_touching_findings_costs_only_its_line():
    assert redact("a\n" + "+14155550123" * 50 + "\nb", ALL)[0] == "a\n[REDACTED:phone]\nb"


def test_metadata_is_masked_at_any_depth_and_not_changed_in_place():
    value = {
        "a": [{"note": "ghp_" + BODY, "dbPassword": 1234}],
        "secret": {"b": ["c"]},
        "X-Api-Key": "plain",
        "card": int(CARD),
        "phone": [14155550123],
    }
    original = copy.deepcopy(value)
    masked, counts = redact_value(value, ALL)
    assert masked == {
        "a": [{"note": "[REDACTED:github_token]", "dbPassword": "[REDACTED:password]"}],
        "secret": "[REDACTED:secret]",
        "X-Api-Key": "[REDACTED:api_key]",
        "card": "[REDACTED:card]",
        "phone": ["[REDACTED:phone]"],
    }
    assert counts == Counter(["github_token", "password", "secret", "api_key", "card", "phone"])
    assert value == original
    assert redact_value(masked, ALL) == (masked, {})


def test_a_key_in_metadata_means_what_it_would_in_text():
    value = {"STRIPE_KEY": SHORT, "dbPasswordProd": SHORT, "Пароль": "plain", "cache_key": SHORT}
    value |= {"secret": "projects/12/secrets/db", "render_pass": "shadow", "n_pass": 42}
    masked = {"STRIPE_KEY": "[REDACTED:api_key]", "dbPasswordProd": "[REDACTED:password]"}
    assert redact_value(value)[0] == value | masked | {"Пароль": "[REDACTED:password]"}


def test_harmless_metadata_survives():
    value = {"tokens": 1200, "token_count": 3, "key": "a", "secret": False, "password": None, "at": 1705312200}
    value |= {"large": 10**5000, "endless": float("inf"), "ratio": 0.5}
    assert redact_value(value, ALL) == (value, {})


def test_masked_keys_stay_apart():
    masked, _ = redact_value({"a@example.com": 1, "b@example.com": 2, "[REDACTED:email]": 3}, ALL)
    assert masked == {"[REDACTED:email] (2)": 1, "[REDACTED:email] (3)": 2, "[REDACTED:email]": 3}


HOSTILE = [
    *(("", unit) for unit in ("a", "1", "eyJ-", "SG.a-", "sk-", "a.", "://a:", "token=", 'token=\\"', "bearer .")),
    *((BEGIN, unit) for unit in ("\\", " ", BEGIN)),
    *(("password=", unit) for unit in ("a.", "aB", " ", "password=$")),
    ("", 'password:"'),
    ("", "ssh " + "-a ... " * 10 + "x a@b.cc "),
]


@pytest.mark.parametrize(("opening", "unit"), HOSTILE)
def test_a_hostile_line_does_not_hang(opening, unit):
    line = opening + unit * (2_000_000 // len(unit))
    assert find(f"ghp_{BODY}\n{line}", ALL)[0] == Secret("github_token", 0, 44)


PIECES = st.sampled_from(
    [token for _, token in TOKENS + PERSONAL]
    + [frame.format(secret) for _, frame, secret in IN_CONTEXT]
    + [BEGIN, END, BODY, "password", "token", " is ", "://", "[REDACTED:token]", "Bearer ", "\x1b[0m", "%3D"]
)
TEXTS = st.lists(PIECES | st.sampled_from(" \n=:@\"'`_-.*\\") | st.text(max_size=3), max_size=12).map("".join)


@seed(1)
@settings(max_examples=500)
@given(TEXTS, st.sets(st.sampled_from(ALL)))
def test_masking_is_idempotent_and_keeps_the_lines(text, personal):
    masked, counts = redact(text, personal)
    findings = find(text, personal)
    edges = [0, *(edge for finding in findings for edge in (finding.start, finding.end)), len(text)]
    assert edges == sorted(edges)
    assert counts.total() == len(findings)
    assert masked.count("\n") == text.count("\n")
    assert redact(masked, personal) == (masked, {})


@pytest.mark.parametrize("name", ["rootPassword", "jwToken", "paToken"])
def test_a_name_is_known_although_its_start_runs_into_another_telling_word(name):
    assert SHORT not in redact(f"{name}: {SHORT}")[0]
    assert "482913" not in redact("botPin: 482913")[0]
