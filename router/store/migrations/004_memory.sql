CREATE INDEX lanes_by_channel ON lanes (channel, active_at);

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    point TEXT NOT NULL,
    target TEXT NOT NULL,
    remedy TEXT NOT NULL,
    state TEXT NOT NULL,
    since REAL NOT NULL,
    baseline REAL,
    evidence JSON TEXT NOT NULL,
    change JSON TEXT NOT NULL
);
CREATE UNIQUE INDEX proposals_open ON proposals (point, target) WHERE state IN ('open', 'applying');
CREATE INDEX proposals_by_point ON proposals (point, target);

CREATE TABLE memory_versions (
    id INTEGER PRIMARY KEY,
    book TEXT NOT NULL,
    at REAL NOT NULL,
    why TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX memory_versions_by_book ON memory_versions (book);

-- An index over events, by their ids. It can be rebuilt from them.
-- Without the prefix, a search for one character would merge every word that begins with it.
CREATE VIRTUAL TABLE records USING fts5(project, words, content='', prefix='1');

CREATE TABLE directives (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    priority INTEGER NOT NULL,
    active INTEGER NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE mental_models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    query TEXT NOT NULL,
    upto INTEGER NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE inquiries (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    at REAL NOT NULL,
    template TEXT NOT NULL,
    budget TEXT NOT NULL,
    model INTEGER,
    open INTEGER NOT NULL,
    question TEXT NOT NULL
);
CREATE INDEX inquiries_open ON inquiries (lane) WHERE open;
CREATE INDEX inquiries_by_project ON inquiries (project, at);
