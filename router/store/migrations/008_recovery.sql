-- Renames that a committed transaction still owes. Paths are relative to the database's folder.
CREATE TABLE renames (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    replaces TEXT NOT NULL
);

-- Rows that could not be decoded, as they were found.
CREATE TABLE damaged_rows (
    source TEXT NOT NULL,
    key NOT NULL,
    at REAL NOT NULL,
    error TEXT NOT NULL,
    row TEXT NOT NULL
);

-- What the rules still ask of each task before its turn may end.
CREATE TABLE obligations (
    id INTEGER PRIMARY KEY,
    owed JSON TEXT NOT NULL,
    reminded JSON TEXT NOT NULL,
    retries INTEGER NOT NULL
);

ALTER TABLE outbox ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN withheld INTEGER NOT NULL DEFAULT 0;

CREATE INDEX events_in_order ON events (kind);
