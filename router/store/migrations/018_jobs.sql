CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- users type it, so it is never used again
    lane INTEGER NOT NULL REFERENCES lanes,
    user INTEGER NOT NULL,
    command TEXT NOT NULL,
    is_dev INTEGER NOT NULL,
    is_approved INTEGER NOT NULL,
    needs_no_sandbox INTEGER NOT NULL,
    is_awaited INTEGER NOT NULL,
    state TEXT NOT NULL,
    began REAL NOT NULL,
    since_event INTEGER NOT NULL,
    port INTEGER NOT NULL,
    ports JSON NOT NULL,
    ending TEXT,
    code INTEGER,
    output TEXT NOT NULL,
    is_news INTEGER NOT NULL,
    reported_in INTEGER
);
CREATE INDEX jobs_of_lane ON jobs (lane);
CREATE INDEX unended_jobs ON jobs (id) WHERE state != 'ended';
CREATE INDEX unreported_jobs ON jobs (id) WHERE is_news;
