# Shared by the scripts beside it. `hook` runs before every prompt and tool call, so `find_bridged` starts no process.

unset PYTHONPATH PYTHONHOME # a project's own modules must not stand in for bridged's
claude=${CLAUDE_CONFIG_DIR:-$HOME/.claude}

# Whether the settings hold a hook as `bridgectl install` writes it. That one then does the work, since it knows the
# BRIDGED_HOME that it was installed with.
has_own_hooks() {
    grep -qs -e " -P .*/bridge-hook'\{0,1\} || true\"" "$claude/settings.json"
}

# Whether an organisation's settings match this pattern, white space aside. As in bridged/agents/claude_code/settings.py.
is_managed() {
    for folder in /etc/claude-code '/Library/Application Support/ClaudeCode'; do
        for file in "$claude/remote-settings.json" "$folder/managed-settings.json" "$folder"/managed-settings.d/*.json; do
            [ -f "$file" ] && [ -r "$file" ] && tr -d ' \t\r\n' <"$file" | grep -qE "$1" && return 0
        done
    done
    return 1
}

# Whether the client takes this part, "hooks" or "mcp", only from plugins.
is_for_plugins_only() {
    is_managed "\"strictPluginOnlyCustomization\":(true|\"|[[][^]]*\"$1\")"
}

# Whether there is such a hook, and the client runs it. Where it runs only managed hooks, this plugin is one of those, or would not be running.
own_hooks_run() {
    has_own_hooks && ! is_for_plugins_only hooks && ! is_managed '"allowManagedHooksOnly":true'
}

# Sets $bin to the folder of bridged's commands, $python to the Python that they name, if any, and $no_site to its flag.
# A client that was not started from a shell has a short PATH, so the folders of pipx and uv follow it.
find_bridged() {
    rest=$PATH:$PIPX_BIN_DIR:$UV_TOOL_BIN_DIR:$XDG_BIN_HOME:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin:
    while [ -n "$rest" ]; do
        bin=${rest%%:*} rest=${rest#*:}
        case $bin in /*) ;; *) continue ;; esac # a relative one would run a file of the project
        [ -f "$bin/bridge-hook" ] && [ -x "$bin/bridgectl" ] || continue
        { read -r python; read -r comment; } <"$bin/bridge-hook"
        case $comment in '# It can run under -S.'*) no_site=-S ;; *) no_site= ;; esac
        python=${python#??}
        case ${python##*/} in
        *\ *) python= ;;
        [Pp]ython*) [ -x "$python" ] || continue ;;
        *) python= ;;
        esac
        return 0
    done
    return 1
}
