-- What each delivery's one message is drawn from.
CREATE TABLE delivery_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    reviewer TEXT NOT NULL,
    head TEXT NOT NULL,
    tier TEXT NOT NULL,
    returns JSON TEXT NOT NULL,
    change INTEGER NOT NULL,
    observe_for REAL NOT NULL,
    is_live INTEGER NOT NULL
);
CREATE INDEX delivery_messages_by_lane ON delivery_messages (lane);
CREATE INDEX live_delivery_messages ON delivery_messages (id) WHERE is_live;

ALTER TABLE tasks ADD COLUMN is_quiet INTEGER NOT NULL DEFAULT 0;
