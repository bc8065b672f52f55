-- An override may come from the chat, and then has no proposal.
ALTER TABLE overrides RENAME TO old_overrides;
CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    configured TEXT NOT NULL,
    proposal INTEGER REFERENCES proposals,
    was_in_file INTEGER NOT NULL DEFAULT 1
);
INSERT INTO overrides (id, value, configured, proposal) SELECT * FROM old_overrides;
DROP TABLE old_overrides;
