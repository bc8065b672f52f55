CREATE TABLE settings_offers (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    place INTEGER NOT NULL,
    state TEXT NOT NULL,
    suggested JSON NOT NULL
);
CREATE INDEX settings_offers_by_state ON settings_offers (state, project);
