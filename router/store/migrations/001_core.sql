-- A column typed JSON holds a nested value of the record that the table stores.

CREATE TABLE marks (id TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE bindings (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    chat INTEGER NOT NULL REFERENCES lanes
);

CREATE TABLE lanes (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    channel INTEGER NOT NULL,
    place INTEGER,
    workspace JSON TEXT NOT NULL,
    active_at REAL NOT NULL,
    name TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    merged INTEGER NOT NULL,
    session TEXT,
    session_began REAL NOT NULL,
    session_used REAL NOT NULL,
    untold_reset TEXT,
    handoff TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    last_provider TEXT NOT NULL
);
CREATE UNIQUE INDEX lanes_by_name ON lanes (project, name) WHERE name != '';
CREATE INDEX lanes_by_activity ON lanes (active_at) WHERE state = 'active' AND name != '';
CREATE INDEX lanes_by_recency ON lanes (active_at) WHERE name != '';
CREATE INDEX lanes_by_project ON lanes (project, active_at);
CREATE INDEX lanes_in_work ON lanes (project, active_at)
WHERE state = 'active' AND name != '' AND NOT merged;
CREATE INDEX lanes_with_session ON lanes (session_began) WHERE session IS NOT NULL;

CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    greeted INTEGER NOT NULL,
    gone INTEGER NOT NULL
);
CREATE INDEX threads_by_lane ON threads (lane);

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    message INTEGER NOT NULL,
    since REAL NOT NULL,
    state TEXT NOT NULL,
    steer INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    began REAL,
    provider TEXT NOT NULL,
    wake_at REAL,
    told JSON TEXT NOT NULL,
    crashes INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    planning INTEGER,
    "grant" JSON TEXT,
    promoted INTEGER NOT NULL,
    tool TEXT NOT NULL,
    todos JSON TEXT NOT NULL,
    parts JSON TEXT NOT NULL,
    agents JSON TEXT NOT NULL,
    worked REAL NOT NULL,
    usage JSON TEXT NOT NULL,
    has_status INTEGER NOT NULL,
    reply JSON TEXT,
    request JSON TEXT NOT NULL
);
CREATE INDEX tasks_by_state ON tasks (state, lane);
CREATE INDEX tasks_by_message ON tasks (message);
CREATE INDEX tasks_by_lane ON tasks (lane);
CREATE INDEX tasks_with_agents ON tasks (id) WHERE agents != '[]';
CREATE INDEX tasks_with_status ON tasks (id) WHERE has_status;

CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    lane INTEGER NOT NULL REFERENCES lanes,
    clarifications JSON TEXT NOT NULL,
    approval JSON TEXT,
    answers JSON TEXT NOT NULL,
    verdict TEXT,
    open INTEGER NOT NULL
);
CREATE UNIQUE INDEX questions_open ON questions (lane) WHERE open;

CREATE TABLE allowances (project TEXT, rule TEXT, PRIMARY KEY (project, rule)) WITHOUT ROWID;

CREATE TABLE breakers (
    id TEXT PRIMARY KEY,
    fault JSON TEXT,
    blips INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    retry_at REAL NOT NULL,
    good_at REAL
);

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL,
    channel INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    acknowledged INTEGER NOT NULL,
    message JSON TEXT
);
CREATE UNIQUE INDEX inbox_once ON inbox (place, message_id) WHERE kind = 'new';
CREATE INDEX inbox_by_state ON inbox (state, place);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- an id is part of a nonce, so it is never used again
    place INTEGER NOT NULL,
    created REAL NOT NULL,
    user INTEGER,
    card TEXT,
    parts_sent INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    message_id INTEGER,
    stale INTEGER NOT NULL,
    revised JSON TEXT,
    notice JSON TEXT NOT NULL
);
CREATE INDEX outbox_pending ON outbox (place) WHERE NOT delivered;
CREATE INDEX outbox_stale ON outbox (place) WHERE delivered AND stale;
CREATE INDEX outbox_by_card ON outbox (card);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    lane INTEGER,
    task INTEGER,
    data JSON TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX events_by_lane ON events (lane, kind);
CREATE INDEX events_by_kind ON events (kind, at);
CREATE TRIGGER events_are_history BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
