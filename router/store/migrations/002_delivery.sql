CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    reason TEXT NOT NULL,
    lane INTEGER REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    automatic INTEGER NOT NULL,
    stage TEXT NOT NULL,
    tries INTEGER NOT NULL,
    rollback TEXT NOT NULL,
    candidate TEXT NOT NULL,
    was_healthy INTEGER NOT NULL,
    wake_at REAL NOT NULL,
    checks JSON TEXT NOT NULL,
    samples JSON TEXT NOT NULL,
    cause JSON TEXT,
    setback JSON TEXT,
    data JSON TEXT NOT NULL
);
CREATE INDEX changes_by_stage ON changes (stage);
CREATE INDEX changes_by_lane ON changes (lane);

CREATE TABLE streaks (id TEXT PRIMARY KEY, failures INTEGER NOT NULL, until REAL NOT NULL);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY REFERENCES lanes,
    wish TEXT NOT NULL,
    serial INTEGER NOT NULL,
    made INTEGER NOT NULL,
    last_task INTEGER NOT NULL,
    waited INTEGER NOT NULL,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    rounds INTEGER NOT NULL,
    scope JSON TEXT NOT NULL,
    waived JSON TEXT NOT NULL,
    obstacle JSON TEXT
);
CREATE INDEX deliveries_wished ON deliveries (id) WHERE wish != '';

CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    reviewer TEXT NOT NULL,
    sent_back INTEGER NOT NULL,
    verdict JSON TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE deliverables (
    lane INTEGER REFERENCES lanes,
    path TEXT,
    digest TEXT,
    PRIMARY KEY (lane, path, digest)
) WITHOUT ROWID;
