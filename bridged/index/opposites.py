"""Words that rule each other out."""

from bridged.text.words import stem

# Each line is a choice: one of its words rules out the others, except those joined to it by a slash.
_CHOICES = """
    enable/on/activate disable/off/deactivate
    true/yes false
    before after
    first last
    allow/permit forbid/forbidden/deny/block/prohibit
    accept reject
    include exclude
    require/mandatory optional
    add/keep remove/delete/drop
    start stop
    open closed
    pass/succeed/works fail/broken
    increase/raise decrease/lower/reduce
    min/minimum/least max/maximum/most
    above/more/over below/less/fewer/under
    ascending descending
    public private
    internal external
    local remote
    read write
    sync/synchronous async/asynchronous
    manually automatically
    uppercase lowercase
    left right
    old/oldest/older new/newest/newer
    fast/faster slow/slower
    short/terse/brief long/verbose/detailed
    light dark
    tabs spaces
    merge rebase squash
    production/prod staging development/dev
    main master develop
    milliseconds/ms seconds/sec minutes hours days weeks months years
    hourly daily/nightly weekly monthly
    monday tuesday wednesday thursday friday saturday sunday
    weekday weekend
    morning afternoon evening night
    january february march april june july august september october november december
    spring summer autumn winter
    early/earlier late/later
    high/higher/highest low/lowest
    large/larger/big/bigger small/smaller
    inside outside
    top bottom
    show/visible hide/hidden
    safe dangerous
    singular plural
    parallel/concurrently sequential/sequentially/serially
    absolute relative
    mutable immutable
    valid invalid
    explicit/explicitly implicit/implicitly
    frontend backend
    npm pnpm yarn bun
    pip poetry uv pipenv conda
    jest vitest mocha
    postgres/postgresql mysql sqlite mariadb
    client server
    one/1/single/once two/2/double/twice three/3 four/4 five/5 six/6 seven/7 eight/8 nine/9 ten/10
    ✅/✓ ❌/✗
    vor nach
    aktiviert deaktiviert
    erlaubt verboten
    avant après
    activé désactivé
    autorisé interdit
    antes después
    activado/activada desactivado/desactivada
    permitido prohibido
    до/перед после
    включен/включён/включена/включено выключен/выключена/выключено/отключен/отключён/отключена/отключено
    разрешено/разрешён запрещено/запрещён
    前 後/后
    有効 無効
    启用/开启 禁用/停用/关闭
    전 후
    เปิด ปิด
    ก่อน หลัง
    一 二/两 三 四 五 六 七 八 九 十
"""
_CHOICE_OF = {
    stem(word): (choice, option)
    for choice, line in enumerate(_CHOICES.splitlines())
    for option, words in enumerate(line.split())
    for word in words.split("/")
}
_WIDE = {choice for choice, line in enumerate(_CHOICES.splitlines()) if len(line.split()) > 2}
REVERSING_PREFIXES = ("un", "non", "non-", "dis", "не")


def choice_of(word: str) -> tuple[int, int] | None:
    """Which choice the word belongs to, and which of its options it is."""
    return _CHOICE_OF.get(stem(word))


def is_wide(choice: int) -> bool:
    """Whether it has more than two options, so that ruling one out does not pick another."""
    return choice in _WIDE
