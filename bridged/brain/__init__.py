"""The shared brain: memory on a PostgreSQL that the user owns. Only `server` imports psycopg, and only once needed."""
