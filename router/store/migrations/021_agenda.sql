ALTER TABLE tasks ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_failed ON tasks (since) WHERE state = 'failed';

CREATE TABLE open_cards (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    since REAL NOT NULL,
    text TEXT NOT NULL,
    outlasts_merge INTEGER NOT NULL
);
CREATE INDEX chat_lanes ON lanes (id) WHERE name = '';
