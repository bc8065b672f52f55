CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- users type it, so it is never used again
    lane INTEGER NOT NULL REFERENCES lanes,
    user INTEGER NOT NULL,
    line TEXT NOT NULL,
    since REAL NOT NULL,
    task INTEGER REFERENCES tasks,
    failures INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    text TEXT NOT NULL
);
