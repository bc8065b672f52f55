-- What a hard rule blocked, for as long as the user can still call it a false alarm.
-- An id is never used again, so an old button cannot allow a newer call.
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL REFERENCES lanes,
    task INTEGER NOT NULL REFERENCES tasks,
    summary TEXT NOT NULL,
    call TEXT NOT NULL,
    cwd TEXT NOT NULL,
    rules JSON TEXT NOT NULL,
    cards JSON TEXT NOT NULL,
    at REAL NOT NULL,
    request INTEGER NOT NULL,
    lifted_for JSON TEXT NOT NULL,
    uses INTEGER NOT NULL
);
CREATE INDEX blocks_of_lane ON blocks (lane);

ALTER TABLE obligations ADD COLUMN checked INTEGER NOT NULL DEFAULT 0;
