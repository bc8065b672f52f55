-- The pull requests that the router has opened, or is about to.
CREATE TABLE pulls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL REFERENCES lanes,
    change INTEGER NOT NULL,
    branch TEXT NOT NULL,
    base TEXT NOT NULL,
    step TEXT NOT NULL,
    reverts INTEGER NOT NULL,
    fork TEXT NOT NULL,
    head TEXT NOT NULL,
    earlier_heads JSON TEXT NOT NULL,
    summaries JSON TEXT NOT NULL,
    ci_confirmed TEXT NOT NULL,
    target TEXT NOT NULL,
    number INTEGER NOT NULL,
    url TEXT NOT NULL,
    shown TEXT NOT NULL,
    shown_since REAL NOT NULL,
    checks JSON TEXT NOT NULL,
    has_no_ci INTEGER NOT NULL,
    conflicts INTEGER NOT NULL,
    merge_commit TEXT NOT NULL,
    seen_comments JSON TEXT NOT NULL,
    unsent_comments JSON TEXT NOT NULL,
    fixes INTEGER NOT NULL,
    sent_head TEXT NOT NULL,
    is_fix_wanted INTEGER NOT NULL,
    overrides_checks INTEGER NOT NULL,
    announced TEXT NOT NULL,
    problem JSON TEXT,
    remark JSON TEXT,
    outages INTEGER NOT NULL,
    needs_rejoin INTEGER NOT NULL,
    since REAL NOT NULL,
    wake_at REAL NOT NULL,
    serial INTEGER NOT NULL
);
CREATE INDEX pulls_by_lane ON pulls (lane);
CREATE INDEX pulls_by_change ON pulls (change);
CREATE INDEX unfinished_pulls ON pulls (id)
    WHERE step IN ('pushing', 'open', 'merging', 'closing') OR needs_rejoin OR problem IS NOT NULL;
