PRAGMA user_version = 7;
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
CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    greeted INTEGER NOT NULL,
    gone INTEGER NOT NULL
);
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
CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    stem TEXT NOT NULL,
    conflict TEXT NOT NULL,
    corrections INTEGER NOT NULL,
    open INTEGER NOT NULL,
    file TEXT NOT NULL
);
CREATE TABLE hits (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    task INTEGER NOT NULL REFERENCES tasks,
    calls INTEGER NOT NULL,
    judged TEXT NOT NULL
);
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
CREATE TABLE memory_versions (
    id INTEGER PRIMARY KEY,
    book TEXT NOT NULL,
    at REAL NOT NULL,
    why TEXT NOT NULL,
    text TEXT NOT NULL
);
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
CREATE TABLE tallies (
    metric TEXT NOT NULL,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    detail TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (metric, at, project, part, detail)
) WITHOUT ROWID;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    began REAL NOT NULL,
    seen REAL NOT NULL,
    open INTEGER NOT NULL,
    anomaly JSON TEXT NOT NULL
);
CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    configured TEXT NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals
);
CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- users type it, so it is never used again
    lane INTEGER NOT NULL REFERENCES lanes,
    user INTEGER NOT NULL,
    line TEXT NOT NULL,
    since REAL NOT NULL,
    task INTEGER REFERENCES tasks,
    failures INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE tethers (
    id TEXT PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    session TEXT,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    owed JSON TEXT,
    cut INTEGER NOT NULL
);
CREATE UNIQUE INDEX lanes_by_name ON lanes (project, name) WHERE name != '';
CREATE INDEX lanes_by_activity ON lanes (active_at) WHERE state = 'active' AND name != '';
CREATE INDEX lanes_by_recency ON lanes (active_at) WHERE name != '';
CREATE INDEX lanes_by_project ON lanes (project, active_at);
CREATE INDEX lanes_in_work ON lanes (project, active_at)
WHERE state = 'active' AND name != '' AND NOT merged;
CREATE INDEX lanes_with_session ON lanes (session_began) WHERE session IS NOT NULL;
CREATE INDEX threads_by_lane ON threads (lane);
CREATE INDEX tasks_by_state ON tasks (state, lane);
CREATE INDEX tasks_by_message ON tasks (message);
CREATE INDEX tasks_by_lane ON tasks (lane);
CREATE INDEX tasks_with_agents ON tasks (id) WHERE agents != '[]';
CREATE INDEX tasks_with_status ON tasks (id) WHERE has_status;
CREATE UNIQUE INDEX questions_open ON questions (lane) WHERE open;
CREATE UNIQUE INDEX inbox_once ON inbox (place, message_id) WHERE kind = 'new';
CREATE INDEX inbox_by_state ON inbox (state, place);
CREATE INDEX outbox_pending ON outbox (place) WHERE NOT delivered;
CREATE INDEX outbox_stale ON outbox (place) WHERE delivered AND stale;
CREATE INDEX outbox_by_card ON outbox (card);
CREATE INDEX events_by_lane ON events (lane, kind);
CREATE INDEX events_by_kind ON events (kind, at);
CREATE INDEX changes_by_stage ON changes (stage);
CREATE INDEX changes_by_lane ON changes (lane);
CREATE INDEX deliveries_wished ON deliveries (id) WHERE wish != '';
CREATE INDEX drafts_open ON drafts (source) WHERE open;
CREATE UNIQUE INDEX hits_by_rule ON hits (rule, task);
CREATE INDEX lanes_by_channel ON lanes (channel, active_at);
CREATE UNIQUE INDEX proposals_open ON proposals (point, target) WHERE state IN ('open', 'applying');
CREATE INDEX proposals_by_point ON proposals (point, target);
CREATE INDEX memory_versions_by_book ON memory_versions (book);
CREATE INDEX inquiries_open ON inquiries (lane) WHERE open;
CREATE INDEX inquiries_by_project ON inquiries (project, at);
CREATE INDEX episodes_by_sighting ON episodes (seen);
CREATE INDEX events_by_task ON events (task, kind) WHERE task IS NOT NULL;
CREATE TRIGGER events_are_history BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE VIRTUAL TABLE records USING fts5(project, words, content='', prefix='1');
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
WHEN old.at >= ifnull((SELECT value FROM marks WHERE id = 'observe:rolled'), 0)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
INSERT INTO marks VALUES ('cursor', 1588150755892658216);
INSERT INTO marks VALUES ('delivery:events', 29);
INSERT INTO marks VALUES ('installed', 1588150710111830016);
INSERT INTO marks VALUES ('job:lifetimes', 1798715040.5410373);
INSERT INTO marks VALUES ('job:memory.governor', 1798715035.7265506);
INSERT INTO marks VALUES ('job:memory.index', 1798715035.728764);
INSERT INTO marks VALUES ('job:observe.daily', 1798715035.7356427);
INSERT INTO marks VALUES ('job:observe.roll_up', 1798715035.7295325);
INSERT INTO marks VALUES ('job:observe.round', 1798715043.8851886);
INSERT INTO marks VALUES ('job:observe.weekly', 1798715035.7359288);
INSERT INTO marks VALUES ('job:rules.expire', 1798715035.7254114);
INSERT INTO marks VALUES ('job:rules.scan', 1798715035.7261043);
INSERT INTO marks VALUES ('job:schedules', 1798715040.0016253);
INSERT INTO marks VALUES ('memory:index', 29);
INSERT INTO marks VALUES ('observe:rolled', 1796123035.767752);
INSERT INTO marks VALUES ('observe:tallied', 17);
INSERT INTO marks VALUES ('posted:1588150704940253189', 1588150756215619625);
INSERT INTO marks VALUES ('posted:1588150711273652241', 1588150729862807573);
INSERT INTO marks VALUES ('posted:1588150746811990052', 1588150755859103783);
INSERT INTO bindings VALUES (1588150704940253189, 'shop', '@ROOT@/work/shop', 1);
INSERT INTO lanes VALUES (1, 'shop', 1588150704940253189, 1588150704940253189, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/work/shop", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/chat", "iteration": "", "branch": "", "base": "", "commit": ""}', 1798715046.6521308, '', '', 'active', 0, NULL, 0.0, 0.0, NULL, '', '', '', '');
INSERT INTO lanes VALUES (2, 'shop', 1588150704940253189, 1588150711273652241, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-archived", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-archived", "iteration": "2026-12-31-archived", "branch": "iteration/2026-12-31-archived", "base": "main", "commit": ""}', 1798715038.3133507, '2026-12-31-archived', 'archived', 'archived', 0, '5e756e1a-e240-4345-a6ab-82ea1beb36d6', 1798715037.771865, 1798715038.3133507, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (3, 'shop', 1588150704940253189, 1588150746811990052, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-live", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-live", "iteration": "2026-12-31-live", "branch": "iteration/2026-12-31-live", "base": "main", "commit": ""}', 1798715046.5772717, '2026-12-31-live', 'live', 'active', 0, 'c4372dbb-d9de-4496-bcde-371e9700a049', 1798715045.9942253, 1798715046.5772717, NULL, '', '', '', 'claude');
INSERT INTO threads VALUES (1588150711273652241, 2, 1, 0);
INSERT INTO threads VALUES (1588150746811990052, 3, 1, 0);
INSERT INTO tasks VALUES (1, 2, 1588150711273652241, @OWNER@, 1588150711273652242, 1798715038.3133507, 'done', 0, 1, 1798715036.1463194, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 2.1670312881469727, '{"tokens": 25334, "cost": 0.102184, "input": 25281, "output": 53, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a cart", "context": [], "files": [], "is_slash_command": false, "id": "942da5f6-42ec-4203-a09a-95e25cbe52ba"}');
INSERT INTO tasks VALUES (2, 3, 1588150746811990052, @OWNER@, 1588150746811990053, 1798715046.5772717, 'done', 0, 1, 1798715044.6565847, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.920686960220337, '{"tokens": 25365, "cost": 0.102356, "input": 25309, "output": 56, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Start a search", "context": [], "files": [], "is_slash_command": false, "id": "39635bdb-bce4-42c9-bb2d-baf7cfee8ad5"}');
INSERT INTO breakers VALUES ('claude', NULL, 0, 0, 0.0, 1798715046.5772717);
INSERT INTO inbox VALUES (1, 1588150704940253189, 1588150704940253189, 1588150710548037638, 'new', 'handled', 0, 0, '{"id": 1588150710548037638, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "绑定项目 shop", "sent_at": 1798715035.808, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (2, 1588150711273652241, 1588150704940253189, 1588150711273652242, 'new', 'handled', 0, 1, '{"id": 1588150711273652242, "place": 1588150711273652241, "channel": 1588150704940253189, "user": @OWNER@, "text": "Add a cart", "sent_at": 1798715035.981, "title": "archived", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (3, 1588150704940253189, 1588150704940253189, 1588150745155239959, 'new', 'handled', 0, 0, '{"id": 1588150745155239959, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!remember --hard --match ''touch banned'' Keep out", "sent_at": 1798715044.059, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (4, 1588150704940253189, 1588150704940253189, 1588150746455474209, 'new', 'handled', 0, 0, '{"id": 1588150746455474209, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!memory add Prefer uv to pip.", "sent_at": 1798715044.369, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (5, 1588150746811990052, 1588150704940253189, 1588150746811990053, 'new', 'handled', 0, 1, '{"id": 1588150746811990053, "place": 1588150746811990052, "channel": 1588150704940253189, "user": @OWNER@, "text": "Start a search", "sent_at": 1798715044.454, "title": "live", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (6, 1588150704940253189, 1588150704940253189, 1588150755892658216, 'new', 'handled', 0, 0, '{"id": 1588150755892658216, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!search cart", "sent_at": 1798715046.619, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO events VALUES (1, 1798715035.7822154, 'identify', '', NULL, NULL, '{}', '');
INSERT INTO events VALUES (2, 1798715035.849838, 'gateway', '', NULL, NULL, '{}', 'connected');
INSERT INTO events VALUES (3, 1798715035.9315846, 'bound', 'shop', NULL, NULL, '{"project": "shop", "channel": "1588150704940253189"}', '@ROOT@/work/shop');
INSERT INTO events VALUES (4, 1798715036.047578, 'iteration', 'shop', 2, NULL, '{"name": "2026-12-31-archived"}', 'archived');
INSERT INTO events VALUES (5, 1798715036.1269655, 'accepted', 'shop', 2, 1, '{"hash": "b62fe953c24b027d25e4835dc14a1162"}', '');
INSERT INTO events VALUES (6, 1798715036.1463194, 'task', 'shop', 2, 1, '{"state": "running", "was": "queued", "after": 0.019353866577148438}', '');
INSERT INTO events VALUES (7, 1798715037.0307717, 'request', 'shop', 2, 1, '{"by": "user"}', 'Add a cart');
INSERT INTO events VALUES (8, 1798715037.771865, 'session', 'shop', 2, 1, '{"how": "new"}', '5e756e1a-e240-4345-a6ab-82ea1beb36d6');
INSERT INTO events VALUES (9, 1798715037.7777753, 'handover', 'shop', 2, 1, '{"hash": "b62fe953c24b027d25e4835dc14a1162", "accepted": "b62fe953c24b027d25e4835dc14a1162"}', '');
INSERT INTO events VALUES (10, 1798715037.8459213, 'first_output', 'shop', 2, 1, '{"provider": "claude", "after": 1.7189557552337646}', '');
INSERT INTO events VALUES (11, 1798715038.3133507, 'run', 'shop', 2, 1, '{"outcome": "Answered", "provider": "claude", "tokens": 25334, "cost": 0.102184, "input": 25281, "output": 53, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (12, 1798715038.3133507, 'task', 'shop', 2, 1, '{"state": "done", "was": "running", "after": 2.1670312881469727, "total": 2.186385154724121}', '');
INSERT INTO events VALUES (13, 1798715038.3133507, 'result', 'shop', 2, 1, '{}', 'The cart is added.');
INSERT INTO events VALUES (14, 1798715040.3614922, 'archived', 'shop', 2, NULL, '{}', '');
INSERT INTO events VALUES (15, 1798715043.987957, 'identify', '', NULL, NULL, '{}', '');
INSERT INTO events VALUES (16, 1798715044.1327333, 'gateway', '', NULL, NULL, '{}', 'connected');
INSERT INTO events VALUES (17, 1798715044.1455443, 'leftovers', '', NULL, NULL, '{"browsers": "", "others": ""}', '');
INSERT INTO events VALUES (18, 1798715044.2877467, 'rule', '', NULL, NULL, '{"rule": "r1", "source": "user"}', 'Keep out');
INSERT INTO events VALUES (19, 1798715044.4081109, 'memory', '', NULL, NULL, '{"book": "MEMORY.md", "size": 17, "cap": 2200, "by": "user"}', '');
INSERT INTO events VALUES (20, 1798715044.5035512, 'iteration', 'shop', 3, NULL, '{"name": "2026-12-31-live"}', 'live');
INSERT INTO events VALUES (21, 1798715044.606091, 'accepted', 'shop', 3, 2, '{"hash": "cd844bda587f4a6c1dc9977be8749f8f"}', '');
INSERT INTO events VALUES (22, 1798715044.6565847, 'task', 'shop', 3, 2, '{"state": "running", "was": "queued", "after": 0.050493717193603516}', '');
INSERT INTO events VALUES (23, 1798715044.769721, 'request', 'shop', 3, 2, '{"by": "user"}', 'Start a search');
INSERT INTO events VALUES (24, 1798715045.9942253, 'session', 'shop', 3, 2, '{"how": "new"}', 'c4372dbb-d9de-4496-bcde-371e9700a049');
INSERT INTO events VALUES (25, 1798715046.0094314, 'handover', 'shop', 3, 2, '{"hash": "cd844bda587f4a6c1dc9977be8749f8f", "accepted": "cd844bda587f4a6c1dc9977be8749f8f"}', '');
INSERT INTO events VALUES (26, 1798715046.128281, 'first_output', 'shop', 3, 2, '{"provider": "claude", "after": 1.5221900939941406}', '');
INSERT INTO events VALUES (27, 1798715046.5772717, 'run', 'shop', 3, 2, '{"outcome": "Answered", "provider": "claude", "tokens": 25365, "cost": 0.102356, "input": 25309, "output": 56, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (28, 1798715046.5772717, 'task', 'shop', 3, 2, '{"state": "done", "was": "running", "after": 1.920686960220337, "total": 1.9711806774139404}', '');
INSERT INTO events VALUES (29, 1798715046.5772717, 'result', 'shop', 3, 2, '{}', 'The search is started.');
INSERT INTO drafts VALUES (1, 'user', 'ban', '', '', 0, 0, '---
type: ban
id: ''''
date: ''2026-12-31''
level: hard
project: shop
match: touch banned
hit_count: 0
false_positives: 0
source_ids: []
keywords: []
tags: []
---

# Keep out

Keep out
');
INSERT INTO memory_versions VALUES (1, 'MEMORY.md', 1798715044.4081109, 'user', 'Prefer uv to pip.');
DELETE FROM records_data;
INSERT INTO records_data VALUES (1, X'04040e');
INSERT INTO records_data VALUES (10, X'000000000101010001010101');
INSERT INTO records_data VALUES (137438953473, X'000000ee02306107060101031006010103020264640706010102040265640d0601010501046361727407060101040606010103010269730d060101041006010104011170386439303031643332633661373033640702020602020a02020602020106736561726368170601010406060101030204746172741706010102060265641d0601010501037468650d0601010210060101020002316107080101020306060101050a06010103010163070601010406060101030101690d0601010410060101040101700702020602020a02020602020101731708010102040608010103040101740d060101021006010102040d0909100e1f120b090f140d0d0f0f');
DELETE FROM records_idx;
INSERT INTO records_idx VALUES (1, X'', 2);
DELETE FROM records_docsize;
INSERT INTO records_docsize VALUES (7, X'0103');
INSERT INTO records_docsize VALUES (13, X'0104');
INSERT INTO records_docsize VALUES (23, X'0103');
INSERT INTO records_docsize VALUES (29, X'0104');
DELETE FROM records_config;
INSERT INTO records_config VALUES ('version', 4);
INSERT INTO tallies VALUES ('awake', 1798675200.0, '', '', '', 2.0);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'cost', 0.102184);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'input', 25281.0);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'output', 53.0);
INSERT INTO tallies VALUES ('drop', 1798714980.0, '', 'Discord', '', 0.0);
INSERT INTO tallies VALUES ('drop', 1798715040.0, '', 'Discord', '', 0.0);
INSERT INTO tallies VALUES ('handover', 1798714980.0, 'shop', 'intact', '', 1.0);
INSERT INTO tallies VALUES ('processes', 1798715044.1455443, '', 'browsers', '', 0.0);
INSERT INTO tallies VALUES ('processes', 1798715044.1455443, '', 'others', '', 0.0);
INSERT INTO tallies VALUES ('run', 1798714980.0, 'shop', '', '', 1.0);
INSERT INTO tallies VALUES ('session', 1798714980.0, 'shop', '', '', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'first_output', '2', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'queue', '0', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'total', '2', 1.0);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('outbox', 10);
