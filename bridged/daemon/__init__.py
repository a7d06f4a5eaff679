"""The long-running process: server, handlers, watcher and schedule."""
