"""Setting bridged up inside Claude Code and the login service, and checking that set-up."""
