-- What the events add up to: by the minute at first, and later by the day.
CREATE TABLE tallies (
    metric TEXT NOT NULL,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    detail TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (metric, at, project, part, detail)
) WITHOUT ROWID;

CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    began REAL NOT NULL,
    seen REAL NOT NULL,
    open INTEGER NOT NULL,
    anomaly JSON TEXT NOT NULL
);
CREATE INDEX episodes_by_sighting ON episodes (seen);

CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    configured TEXT NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals
);

CREATE INDEX events_by_task ON events (task, kind) WHERE task IS NOT NULL;

DROP TRIGGER events_are_kept;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
WHEN old.at >= ifnull((SELECT value FROM marks WHERE id = 'observe:rolled'), 0)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
