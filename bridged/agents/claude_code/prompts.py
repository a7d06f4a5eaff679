"""Which part of a prompt the user typed. Editors and the client put their own blocks before, among and after it."""

import re

# Claude Code sends these the same way as the user's own words.
_MACHINE_MADE = re.compile(
    r"\s*(?:<(?:task-notification|system-reminder|local-command-[a-z]+|bash-(?:input|stdout|stderr)"
    r"|teammate-message|agent-message|user-prompt-submit-hook|tick)\b"
    r"|\[Request interrupted|This session is being continued from|Stop hook feedback:|Caveat: The messages below"
    r'|\{"task_id":)'
)
_BLOCK = re.compile(
    r"<(pasted_content|ide_\w+|system-reminder|[a-z-]{1,30}-hook|recalled-notes|command-(?:name|message))(?:\s[^<>]{0,400})?>"
)
_PLACEHOLDER = re.compile(r"</?command-args>|\[(?:Image|Pasted text) #\d+[^\]\n]{0,30}\]")
_COMMAND = re.compile(r"<command-name>(/[\w:.-]+)</command-name>")
_BARE_COMMAND = re.compile(r"/[\w:-]+")


def typed_and_pasted(prompt: str) -> tuple[str, str]:
    """Both are empty if the client wrote it all."""
    typed, pasted, unclosed, at = [], [], set(), 0
    for opening in _BLOCK.finditer(prompt):
        if opening.start() < at or opening[1] in unclosed:
            continue
        if (end := prompt.find(f"</{opening[1]}", opening.end())) < 0:  # the user may be writing about the tag
            unclosed.add(opening[1])
            continue
        typed.append(prompt[at : opening.start()].strip())
        pasted += [prompt[opening.end() : end].strip()] if opening[1] == "pasted_content" else []
        at = prompt.find(">", end) + 1 or len(prompt)
    words = _PLACEHOLDER.sub("", "\n".join(filter(None, [*typed, prompt[at:].strip()]))).strip()
    if _MACHINE_MADE.match(words) or _BARE_COMMAND.fullmatch(words):
        return "", ""
    return words, "\n".join(pasted)


def command_in(prompt: str) -> str:
    """The slash command that a transcript's row records."""
    return found[1] if (found := _COMMAND.search(prompt, 0, 1000)) else ""
