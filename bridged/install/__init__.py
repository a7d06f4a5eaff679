"""Setting bridged up inside an agent and the login service, and checking that set-up."""
