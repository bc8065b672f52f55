CREATE TABLE spec_runs (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    user INTEGER NOT NULL,
    place INTEGER NOT NULL,
    message INTEGER NOT NULL,
    since REAL NOT NULL,
    state TEXT NOT NULL,
    resumes TEXT NOT NULL,
    step TEXT NOT NULL,
    verdicts JSON NOT NULL,
    task INTEGER NOT NULL,
    earlier JSON NOT NULL,
    folder TEXT NOT NULL,
    card INTEGER NOT NULL,
    shown TEXT NOT NULL
);
CREATE INDEX spec_runs_of_lane ON spec_runs (lane);
CREATE UNIQUE INDEX open_spec_runs ON spec_runs (lane) WHERE state NOT IN ('finished', 'stopped');
