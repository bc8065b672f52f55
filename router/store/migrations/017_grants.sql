-- An id is never used again, so an old button cannot take back a newer grant.
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    project TEXT NOT NULL,
    session TEXT NOT NULL
);
INSERT INTO grants (kind, value, project, session) SELECT 'rule', rule, project, '' FROM allowances;
DROP TABLE allowances;

CREATE INDEX questions_of_task ON questions (task);
