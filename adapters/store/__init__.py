"""The SQL database: SQLite by default, PostgreSQL by URL."""
