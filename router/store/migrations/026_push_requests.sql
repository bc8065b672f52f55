-- The pushes that are under way or wait for the user.
CREATE TABLE push_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL UNIQUE REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    project TEXT NOT NULL,
    base TEXT NOT NULL,
    state TEXT NOT NULL,
    to_new_branch INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    outgoing JSON TEXT,
    refusal JSON TEXT
);
