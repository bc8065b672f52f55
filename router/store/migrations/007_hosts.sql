CREATE TABLE tethers (
    id TEXT PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    session TEXT,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    owed JSON TEXT,
    cut INTEGER NOT NULL
);
