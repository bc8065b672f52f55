CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    stem TEXT NOT NULL,
    conflict TEXT NOT NULL,
    corrections INTEGER NOT NULL,
    open INTEGER NOT NULL,
    file TEXT NOT NULL
);
CREATE INDEX drafts_open ON drafts (source) WHERE open;

CREATE TABLE hits (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    task INTEGER NOT NULL REFERENCES tasks,
    calls INTEGER NOT NULL,
    judged TEXT NOT NULL
);
CREATE UNIQUE INDEX hits_by_rule ON hits (rule, task);
