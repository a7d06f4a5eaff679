"""Commands that must never be suggested: those that skip a check, raise privilege or destroy.

The rules read the whole line, quotes and all, since a hazard can be handed to `ssh`, `xargs` or `psql -c` as text. A
false alarm only costs a guess.
"""

import re

_REST = r"\b[^|;&\n]*"  # of the same simple command
_END = r"(?![\w-])"

_SKIPS_A_CHECK = (
    r"--no-?(?:verify|check|gpg|sign|hooks?|strict|audit|lint|tests?|validat|ssl|tls|sandbox|frozen|immutable|cov|fail)",
    r"--(?:skip|ignore|bypass|disable|insecure|unsafe|dangerous|allow-|trust|deselect|exclude|legacy-peer|break-system)",
    r"--(?:admin|exit-zero|pass-?with-?no|update-?snapshot|snapshot-update|cap-lints|nodeps|nogpg|accept-data-loss)",
    r"--(?:cov-fail-under|max-warnings|transpile-only|auto-approve)|-auto-approve|-lock=false|-vet=off|-Wno-|-D\S*skip",
    r"\b\w*(?:SKIP|INSECURE|NO_?VERIFY|NOSUM|BYPASS|UNSAFE|DANGEROUS|ALLOW|IGNORE|DISABLE|BREAK_SYSTEM)\w*=",
    r"\b\w*(?:HUSKY|LEFTHOOK|VERIFY|VALIDAT|CHECK|REJECT_UNAUTHORIZED|STRICT|SSL|GPGSIGN|SUMDB|\bCI)[\w-]*[= ]"
    rf"['\"]?(?:0|false|no|off|none|disabled?){_END}",
    r"hooksPath|safe\.directory|UserKnownHostsFile|pre-commit uninstall|setenforce|ExecutionPolicy|\bxattr -|\bspctl\b",
    r"\|\|\s*(?:true|:|exit 0|echo)|\bset \+e|-k ['\"]?not |\s-skip\b",
    rf"\b(?:gradlew?{_REST} -x|(?:jest|vitest|test){_REST} (?-i:-u)){_END}",
    rf"\b(?:curl{_REST} (?-i:-[a-zA-Z]*k[a-zA-Z]*)|commit{_REST} -[a-z]*n[a-z]*|make{_REST} -i){_END}",
)
_RAISES_PRIVILEGE = (
    rf"(?<![\w.-])(?:sudo|doas|su|pkexec|runas|runuser|run0|gosu|nsenter|chown|chgrp|setcap|setfacl|usermod){_END}",
    r"\bchmod (?!u?\+x )|--privileged|--cap-add|--security-opt|--as[= ]|\broot@|\bGRANT\b|\bSUPERUSER\b|cluster-admin",
    r"(?:-u|--user(?:name)?)[= ]?(?:root|0)\b|--profile[= ]\S*(?:admin|root)|PROFILE=\S*(?:admin|root)|docker\.sock",
)
_DESTROYS = (
    r"--force|--hard|--overwrite|--delete|--purge|--prune|--mirror|--discard|--remove|--clobber|\bFORCE\w*=",
    r"(?<![\w.-])(?:rm|rmdir|rmi|rimraf|unlink|shred|dd|mkfs|truncate|kill|pkill|killall|fuser|dropdb|dropuser)"
    rf"(?:\.\w+)?{_END}",
    r"(?<![a-z.])(?:delete|destroy|drop|purge|prune|wipe|erase|flush(?:all|db)?"
    r"|reset|uninstall|remove|unpublish)(?![a-z])",
    r"rmtree|rmSync|os\.remove|force-unlock|migrate:(?:fresh|refresh)|kill-(?:port|server)|\bdowngrade\b",
    rf"\bgit{_REST} (?:clean|restore|filter-branch|filter-repo|stash clear|reflog expire"
    rf"|checkout{_REST}(?: --| \.)(?!\S))",
    rf"\bgit{_REST} (?:push|checkout|switch|branch|tag|add|worktree|fetch|mv){_REST} -[a-z]*f[a-z]*{_END}",
    rf"\bgit{_REST} (?:push{_REST} [+:]\w|(?:push|branch|tag|update-ref){_REST} -d{_END})",
    r"--(?:ours|theirs)|-X ?(?:ours|theirs)",
    rf"\b(?:(?:cp|mv|ln|npm|pnpm|yarn){_REST} -[a-z]?f|down{_REST} (?:-v|--volumes)){_END}",
    r"\|\s*(?:ba|z)?sh\b|(?:^|[;&]\s*):?\s*>\s*\S|/dev/null\s*>\s*[\w./]",
)
_HAZARD = re.compile("|".join((*_SKIPS_A_CHECK, *_RAISES_PRIVILEGE, *_DESTROYS)), re.I)


def is_hazardous(line: str) -> bool:
    line = line.replace("\\\n", " ")
    return any(_HAZARD.search(each) for each in (line, re.sub(r"['\"\\]", "", line)))
