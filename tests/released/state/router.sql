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
CREATE INDEX drafts_open ON drafts (source) WHERE open;
CREATE TABLE hits (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    task INTEGER NOT NULL REFERENCES tasks,
    calls INTEGER NOT NULL,
    judged TEXT NOT NULL
);
CREATE UNIQUE INDEX hits_by_rule ON hits (rule, task);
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
CREATE INDEX episodes_by_sighting ON episodes (seen);
CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    configured TEXT NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals
);
CREATE INDEX events_by_task ON events (task, kind) WHERE task IS NOT NULL;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
WHEN old.at >= ifnull((SELECT value FROM marks WHERE id = 'observe:rolled'), 0)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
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
INSERT INTO marks VALUES ('cursor', 1588150830664515690);
INSERT INTO marks VALUES ('delivery:events', 103);
INSERT INTO marks VALUES ('installed', 1588150710111830016);
INSERT INTO marks VALUES ('job:lifetimes', 1798715040.5410373);
INSERT INTO marks VALUES ('job:memory.governor', 1798715035.7265506);
INSERT INTO marks VALUES ('job:memory.index', 1798715035.728764);
INSERT INTO marks VALUES ('job:observe.daily', 1798715035.7356427);
INSERT INTO marks VALUES ('job:observe.roll_up', 1798715035.7295325);
INSERT INTO marks VALUES ('job:observe.round', 1798715063.9030278);
INSERT INTO marks VALUES ('job:observe.weekly', 1798715035.7359288);
INSERT INTO marks VALUES ('job:rules.expire', 1798715035.7254114);
INSERT INTO marks VALUES ('job:rules.scan', 1798715035.7261043);
INSERT INTO marks VALUES ('job:schedules', 1798715040.0016253);
INSERT INTO marks VALUES ('memory:index', 45);
INSERT INTO marks VALUES ('observe:rolled', 1796123035.767752);
INSERT INTO marks VALUES ('observe:tallied', 111);
INSERT INTO marks VALUES ('posted:1588150704940253189', 1588150831159443565);
INSERT INTO marks VALUES ('posted:1588150711273652241', 1588150729862807573);
INSERT INTO marks VALUES ('posted:1588150746811990052', 1588150755859103783);
INSERT INTO marks VALUES ('posted:1588150761139732523', 1588150781243031629);
INSERT INTO marks VALUES ('posted:1588150781331112015', 1588150786318139474);
INSERT INTO marks VALUES ('posted:1588150786389442644', 1588150790873153623);
INSERT INTO marks VALUES ('posted:1588150791569408090', 1588150795679826013);
INSERT INTO marks VALUES ('posted:1588150795763712095', 1588150797072334946);
INSERT INTO bindings VALUES (1588150704940253189, 'shop', '@ROOT@/work/shop', 1);
INSERT INTO lanes VALUES (1, 'shop', 1588150704940253189, 1588150704940253189, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/work/shop", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/chat", "iteration": "", "branch": "", "base": "", "commit": ""}', 1798715064.5072505, '', '', 'active', 0, NULL, 0.0, 0.0, NULL, '', '', '', '');
INSERT INTO lanes VALUES (2, 'shop', 1588150704940253189, 1588150711273652241, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-archived", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-archived", "iteration": "2026-12-31-archived", "branch": "iteration/2026-12-31-archived", "base": "main", "commit": ""}', 1798715038.3133507, '2026-12-31-archived', 'archived', 'archived', 0, '5e756e1a-e240-4345-a6ab-82ea1beb36d6', 1798715037.771865, 1798715038.3133507, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (3, 'shop', 1588150704940253189, 1588150746811990052, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-live", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-live", "iteration": "2026-12-31-live", "branch": "iteration/2026-12-31-live", "base": "main", "commit": ""}', 1798715046.5772717, '2026-12-31-live', 'live', 'active', 0, 'c4372dbb-d9de-4496-bcde-371e9700a049', 1798715045.9942253, 1798715046.5772717, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (4, 'shop', 1588150704940253189, 1588150761139732523, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-merged", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-merged", "iteration": "2026-12-31-merged", "branch": "iteration/2026-12-31-merged", "base": "main", "commit": ""}', 1798715052.6534905, '2026-12-31-merged', 'merged', 'active', 0, '770bf285-ec16-45f8-a3b8-26c6fdc8bee0', 1798715048.7448711, 1798715052.6534905, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (5, 'shop', 1588150704940253189, 1588150781331112015, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-question", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-question", "iteration": "2026-12-31-question", "branch": "iteration/2026-12-31-question", "base": "main", "commit": ""}', 1798715053.843791, '2026-12-31-question', 'question', 'active', 0, '20898224-5bc8-45b3-99fe-d460d04fb65b', 1798715053.589304, 1798715053.843791, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (6, 'shop', 1588150704940253189, 1588150786389442644, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-unsent", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-unsent", "iteration": "2026-12-31-unsent", "branch": "iteration/2026-12-31-unsent", "base": "main", "commit": ""}', 1798715055.0925014, '2026-12-31-unsent', 'unsent', 'active', 0, '127f06e6-ff6f-47fa-8a63-831dd388fd0c', 1798715054.83983, 1798715055.0925014, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (7, 'shop', 1588150704940253189, 1588150791569408090, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-parked", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-parked", "iteration": "2026-12-31-parked", "branch": "iteration/2026-12-31-parked", "base": "main", "commit": ""}', 1798715055.986476, '2026-12-31-parked', 'parked', 'active', 0, 'ed361055-2c6a-4317-addf-610e015407b4', 1798715055.898317, 1798715055.986476, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (8, 'shop', 1588150704940253189, 1588150795763712095, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-schedule", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-schedule", "iteration": "2026-12-31-schedule", "branch": "iteration/2026-12-31-schedule", "base": "main", "commit": ""}', 1798715056.3133783, '2026-12-31-schedule', 'schedule', 'active', 0, NULL, 0.0, 0.0, NULL, '', '', '', '');
INSERT INTO threads VALUES (1588150711273652241, 2, 1, 0);
INSERT INTO threads VALUES (1588150746811990052, 3, 1, 0);
INSERT INTO threads VALUES (1588150761139732523, 4, 1, 0);
INSERT INTO threads VALUES (1588150781331112015, 5, 1, 0);
INSERT INTO threads VALUES (1588150786389442644, 6, 1, 0);
INSERT INTO threads VALUES (1588150791569408090, 7, 1, 0);
INSERT INTO threads VALUES (1588150795763712095, 8, 1, 0);
INSERT INTO tasks VALUES (1, 2, 1588150711273652241, @OWNER@, 1588150711273652242, 1798715038.3133507, 'done', 0, 1, 1798715036.1463194, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 2.1670312881469727, '{"tokens": 25334, "cost": 0.102184, "input": 25281, "output": 53, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a cart", "context": [], "files": [], "is_slash_command": false, "id": "942da5f6-42ec-4203-a09a-95e25cbe52ba"}');
INSERT INTO tasks VALUES (2, 3, 1588150746811990052, @OWNER@, 1588150746811990053, 1798715046.5772717, 'done', 0, 1, 1798715044.6565847, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.920686960220337, '{"tokens": 25365, "cost": 0.102356, "input": 25309, "output": 56, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Start a search", "context": [], "files": [], "is_slash_command": false, "id": "39635bdb-bce4-42c9-bb2d-baf7cfee8ad5"}');
INSERT INTO tasks VALUES (3, 4, 1588150761139732523, @OWNER@, 1588150761139732524, 1798715049.322654, 'done', 0, 1, 1798715047.9597588, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.3628952503204346, '{"tokens": 38243, "cost": 0.154444, "input": 38151, "output": 92, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a login", "context": [], "files": [], "is_slash_command": false, "id": "92bb4273-271d-49f7-87ff-d665e6f184f4"}');
INSERT INTO tasks VALUES (4, 4, 1588150761139732523, @OWNER@, 1588150775291314247, 1798715052.6534905, 'done', 0, 1, 1798715051.2601907, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.3400840759277344, '{"tokens": 52298, "cost": 0.21088800000000002, "input": 52192, "output": 106, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Tidy up", "context": [], "files": [], "is_slash_command": false, "id": "cd5a773f-d121-4fe3-8acd-0626930ce8bd"}');
INSERT INTO tasks VALUES (5, 5, 1588150781331112015, @OWNER@, 1588150781335306320, 1798715053.843791, 'waiting', 0, 1, 1798715052.8311925, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.0125985145568848, '{"tokens": 12746, "cost": 0.05244, "input": 12655, "output": 91, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a cache", "context": [], "files": [], "is_slash_command": false, "id": "a202286b-75be-4e03-8a6e-e597415bf3de"}');
INSERT INTO tasks VALUES (6, 6, 1588150786389442644, @OWNER@, 1588150786389442645, 1798715054.93736, 'done', 0, 1, 1798715054.1159658, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.8213942050933838, '{"tokens": 12659, "cost": 0.050796, "input": 12649, "output": 10, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Hello", "context": [], "files": [], "is_slash_command": false, "id": "30b69d1e-81f9-445e-ba13-ded94986ed26"}');
INSERT INTO tasks VALUES (7, 6, 1588150786389442644, @OWNER@, 1588150790910902360, 1798715055.0925014, 'done', 0, 1, 1798715054.9995818, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.09291958808898926, '{"tokens": 12693, "cost": 0.050963999999999995, "input": 12681, "output": 12, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Count the orders", "context": [], "files": [], "is_slash_command": false, "id": "75ed5045-c22c-4624-9412-76653392b872"}');
INSERT INTO tasks VALUES (8, 7, 1588150791569408090, @OWNER@, 1588150791569408091, 1798715056.0864255, 'parked', 0, 1, 1798715055.2392008, 'claude', 1798715655.986476, '[["claude", "quota"]]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.7472751140594482, '{"tokens": 0, "cost": 0.0, "input": 0, "output": 0, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Write the manual", "context": [], "files": [], "is_slash_command": false, "id": "085d88a9-c822-4033-bac7-9c4231066bfd"}');
INSERT INTO questions VALUES (1798715052391, 4, 4, '[]', '{"tool": "Bash", "detail": "make tidy", "cwd": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-merged", "rules": ["Bash(make tidy *)"], "is_plan": false}', '[]', 'always', 0);
INSERT INTO questions VALUES (1798715053843, 5, 5, '[{"question": "Which cache?", "header": "Choice", "options": [{"label": "Redis（推荐）", "description": "what Redis（推荐） leads to", "preview": ""}, {"label": "SQLite", "description": "what SQLite leads to", "preview": ""}], "multi_select": false}]', NULL, '[null]', NULL, 1);
INSERT INTO allowances VALUES ('shop', 'Bash(make tidy *)');
INSERT INTO breakers VALUES ('claude', '{"trouble": "quota", "words": "You have reached your 5-hour usage limit.", "found_by": "run", "resets_at": null}', 0, 1, 1798715655.986476, NULL);
INSERT INTO inbox VALUES (1, 1588150704940253189, 1588150704940253189, 1588150710548037638, 'new', 'handled', 0, 0, '{"id": 1588150710548037638, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "绑定项目 shop", "sent_at": 1798715035.808, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (2, 1588150711273652241, 1588150704940253189, 1588150711273652242, 'new', 'handled', 0, 1, '{"id": 1588150711273652242, "place": 1588150711273652241, "channel": 1588150704940253189, "user": @OWNER@, "text": "Add a cart", "sent_at": 1798715035.981, "title": "archived", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (3, 1588150704940253189, 1588150704940253189, 1588150745155239959, 'new', 'handled', 0, 0, '{"id": 1588150745155239959, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!remember --hard --match ''touch banned'' Keep out", "sent_at": 1798715044.059, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (4, 1588150704940253189, 1588150704940253189, 1588150746455474209, 'new', 'handled', 0, 0, '{"id": 1588150746455474209, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!memory add Prefer uv to pip.", "sent_at": 1798715044.369, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (5, 1588150746811990052, 1588150704940253189, 1588150746811990053, 'new', 'handled', 0, 1, '{"id": 1588150746811990053, "place": 1588150746811990052, "channel": 1588150704940253189, "user": @OWNER@, "text": "Start a search", "sent_at": 1798715044.454, "title": "live", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (6, 1588150704940253189, 1588150704940253189, 1588150755892658216, 'new', 'handled', 0, 0, '{"id": 1588150755892658216, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!search cart", "sent_at": 1798715046.619, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (7, 1588150761139732523, 1588150704940253189, 1588150761139732524, 'new', 'handled', 0, 1, '{"id": 1588150761139732524, "place": 1588150761139732523, "channel": 1588150704940253189, "user": @OWNER@, "text": "Add a login", "sent_at": 1798715047.87, "title": "merged", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (8, 1588150761139732523, 1588150704940253189, 1588150767330525231, 'new', 'handled', 0, 0, '{"id": 1588150767330525231, "place": 1588150761139732523, "channel": 1588150704940253189, "user": @OWNER@, "text": "完成迭代", "sent_at": 1798715049.346, "title": "merged", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (9, 1588150704940253189, 1588150704940253189, 1588150771810041917, 'new', 'handled', 0, 0, '{"id": 1588150771810041917, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!memory add --user Answers are read on a phone.", "sent_at": 1798715050.414, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (10, 1588150704940253189, 1588150704940253189, 1588150771898122303, 'new', 'handled', 0, 0, '{"id": 1588150771898122303, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!remember --require pytest --path src/ Test it", "sent_at": 1798715050.435, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (11, 1588150704940253189, 1588150704940253189, 1588150772091060289, 'new', 'handled', 0, 0, '{"id": 1588150772091060289, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!directives add 5 Answer in one line", "sent_at": 1798715050.481, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (12, 1588150704940253189, 1588150704940253189, 1588150772187529283, 'new', 'handled', 0, 0, '{"id": 1588150772187529283, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!mental add cart", "sent_at": 1798715050.504, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (13, 1588150704940253189, 1588150704940253189, 1588150773693284421, 'new', 'handled', 0, 0, '{"id": 1588150773693284421, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!reflect Is there a cart?", "sent_at": 1798715050.863, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (14, 1588150761139732523, 1588150704940253189, 1588150775291314247, 'new', 'handled', 0, 1, '{"id": 1588150775291314247, "place": 1588150761139732523, "channel": 1588150704940253189, "user": @OWNER@, "text": "Tidy up", "sent_at": 1798715051.244, "title": "merged", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (15, 1588150781331112015, 1588150704940253189, 1588150781335306320, 'new', 'handled', 0, 1, '{"id": 1588150781335306320, "place": 1588150781331112015, "channel": 1588150704940253189, "user": @OWNER@, "text": "Add a cache", "sent_at": 1798715052.685, "title": "question", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (16, 1588150786389442644, 1588150704940253189, 1588150786389442645, 'new', 'handled', 0, 1, '{"id": 1588150786389442645, "place": 1588150786389442644, "channel": 1588150704940253189, "user": @OWNER@, "text": "Hello", "sent_at": 1798715053.89, "title": "unsent", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (17, 1588150786389442644, 1588150704940253189, 1588150790910902360, 'new', 'handled', 0, 1, '{"id": 1588150790910902360, "place": 1588150786389442644, "channel": 1588150704940253189, "user": @OWNER@, "text": "Count the orders", "sent_at": 1798715054.968, "title": "unsent", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (18, 1588150791569408090, 1588150704940253189, 1588150791569408091, 'new', 'handled', 0, 1, '{"id": 1588150791569408091, "place": 1588150791569408090, "channel": 1588150704940253189, "user": @OWNER@, "text": "Write the manual", "sent_at": 1798715055.125, "title": "parked", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (19, 1588150795763712095, 1588150704940253189, 1588150795767906400, 'new', 'handled', 0, 0, '{"id": 1588150795767906400, "place": 1588150795763712095, "channel": 1588150704940253189, "user": @OWNER@, "text": "!schedule \"*/10 * * * *\" Check the links", "sent_at": 1798715056.126, "title": "schedule", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (20, 1588150704940253189, 1588150704940253189, 1588150829225869412, 'new', 'handled', 0, 0, '{"id": 1588150829225869412, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!proposals P0001 approve", "sent_at": 1798715064.103, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (21, 1588150704940253189, 1588150704940253189, 1588150830664515690, 'new', 'handled', 0, 0, '{"id": 1588150830664515690, "place": 1588150704940253189, "channel": 1588150704940253189, "user": @OWNER@, "text": "!overrides", "sent_at": 1798715064.446, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO outbox VALUES (16, 1588150761139732523, 1798715050.0579925, NULL, 'gates:1', 1, 1, 1588150770505613365, 0, '{"kind": "Gates", "fields": {"reason": "2026-12-31-merged", "stage": "done", "checks": [{"state": "passed", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}], "passed_samples": 0}}', '{"kind": "Gates", "fields": {"reason": "2026-12-31-merged", "stage": "waiting", "checks": [], "passed_samples": 0}}');
INSERT INTO outbox VALUES (23, 1588150761139732523, 1798715052.1430395, NULL, 'hit:1', 1, 1, 1588150779317846088, 0, NULL, '{"kind": "RuleHit", "fields": {"why": "hard", "hit": 1, "rule": "r1", "text": "Keep out", "deed": "Bash touch banned", "judged": ""}}');
INSERT INTO outbox VALUES (24, 1588150761139732523, 1798715052.293929, NULL, 'draft:3', 1, 1, 1588150779808579657, 0, NULL, '{"kind": "RuleOffered", "fields": {"draft": 3, "rule": {"id": "d3", "text": "Never use npm", "kind": "ban", "level": "soft", "is_advisory": false, "project": "shop", "match": "\\bnpm\\b", "paths": [], "require": "", "fix": "", "pinned": false, "hits": 0, "false_alarms": 0, "expires_at": 0.0, "flags": []}, "conflict": null, "choice": null}}');
INSERT INTO outbox VALUES (25, 1588150761139732523, 1798715052.391703, @OWNER@, 'question:1798715052391:0', 1, 1, 1588150780244787274, 0, '{"kind": "ApprovalAsked", "fields": {"question": 1798715052391, "approval": {"tool": "Bash", "detail": "make tidy", "cwd": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-merged", "rules": ["Bash(make tidy *)"], "is_plan": false}, "verdict": "always"}}', '{"kind": "ApprovalAsked", "fields": {"question": 1798715052391, "approval": {"tool": "Bash", "detail": "make tidy", "cwd": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-merged", "rules": ["Bash(make tidy *)"], "is_plan": false}, "verdict": null}}');
INSERT INTO outbox VALUES (28, 1588150781331112015, 1798715053.843791, @OWNER@, 'question:1798715053843:0', 1, 1, 1588150786318139474, 0, NULL, '{"kind": "QuestionAsked", "fields": {"question": 1798715053843, "index": 0, "count": 1, "clarification": {"question": "Which cache?", "header": "Choice", "options": [{"label": "Redis（推荐）", "description": "what Redis（推荐） leads to", "preview": ""}, {"label": "SQLite", "description": "what SQLite leads to", "preview": ""}], "multi_select": false}, "lead": "", "answer": null}}');
INSERT INTO outbox VALUES (31, 1588150786389442644, 1798715055.0925014, @OWNER@, NULL, 0, 0, NULL, 0, NULL, '{"kind": "Answer", "fields": {"text": "There are 42 orders.", "chat_task": null}}');
INSERT INTO outbox VALUES (36, 1588150704940253189, 1798715064.0127916, NULL, 'proposal:1', 1, 1, 1588150829108428899, 0, '{"kind": "Proposed", "fields": {"proposal": {"point": "quota", "target": "quota::claude", "evidence": {"key": "anomaly.quota", "fields": {"subject": "claude", "project": "", "detail": "", "value": "1", "limit": "0"}}, "remedy": "setting", "change": {"key": "claude.max_parallel", "old": "3", "new": "2"}, "state": "applying", "since": 1798715064.1514194, "baseline": null, "id": 1}}}', '{"kind": "Proposed", "fields": {"proposal": {"point": "quota", "target": "quota::claude", "evidence": {"key": "anomaly.quota", "fields": {"subject": "claude", "project": "", "detail": "", "value": "1", "limit": "0"}}, "remedy": "setting", "change": {"key": "claude.max_parallel", "old": "3", "new": "2"}, "state": "open", "since": 1798715064.0127916, "baseline": null, "id": 1}}}');
INSERT INTO outbox VALUES (37, 1588150704940253189, 1798715064.1514194, NULL, 'gates:2', 1, 1, 1588150829582385254, 0, '{"kind": "Gates", "fields": {"reason": "P0001", "stage": "observing", "checks": [{"state": "passed", "finding": null, "warnings": []}, {"state": "passed", "finding": null, "warnings": []}, {"state": "passed", "finding": null, "warnings": []}], "passed_samples": 1}}', '{"kind": "Gates", "fields": {"reason": "P0001", "stage": "waiting", "checks": [], "passed_samples": 0}}');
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
INSERT INTO events VALUES (30, 1798715047.8987472, 'iteration', 'shop', 4, NULL, '{"name": "2026-12-31-merged"}', 'merged');
INSERT INTO events VALUES (31, 1798715047.956277, 'accepted', 'shop', 4, 3, '{"hash": "366e8aa8a3b105699eab3db43b81c642"}', '');
INSERT INTO events VALUES (32, 1798715047.9597588, 'task', 'shop', 4, 3, '{"state": "running", "was": "queued", "after": 0.0034818649291992188}', '');
INSERT INTO events VALUES (33, 1798715047.9779048, 'request', 'shop', 4, 3, '{"by": "user"}', 'Add a login');
INSERT INTO events VALUES (34, 1798715048.7448711, 'session', 'shop', 4, 3, '{"how": "new"}', '770bf285-ec16-45f8-a3b8-26c6fdc8bee0');
INSERT INTO events VALUES (35, 1798715048.760956, 'handover', 'shop', 4, 3, '{"hash": "366e8aa8a3b105699eab3db43b81c642", "accepted": "366e8aa8a3b105699eab3db43b81c642"}', '');
INSERT INTO events VALUES (36, 1798715048.8971574, 'first_output', 'shop', 4, 3, '{"provider": "claude", "after": 0.940880537033081}', '');
INSERT INTO events VALUES (37, 1798715049.322654, 'run', 'shop', 4, 3, '{"outcome": "Answered", "provider": "claude", "tokens": 38243, "cost": 0.154444, "input": 38151, "output": 92, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (38, 1798715049.322654, 'task', 'shop', 4, 3, '{"state": "done", "was": "running", "after": 1.3628952503204346, "total": 1.3663771152496338}', '');
INSERT INTO events VALUES (39, 1798715049.322654, 'result', 'shop', 4, 3, '{}', 'The login is added.');
INSERT INTO events VALUES (40, 1798715050.0329592, 'run', 'shop', 4, NULL, '{"outcome": "Answered", "provider": "claude", "tokens": 6618, "cost": 0.027336000000000003, "input": 6564, "output": 54, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (41, 1798715050.0495512, 'verdict', 'shop', 4, NULL, '{"verdict": "pass", "tier": "T1", "by": "Claude"}', '```json
{"verdict": "pass", "summary": "看过了", "faults": [], "tier": "T2", "documents": "齐全", "questions": "没有多问"}
```');
INSERT INTO events VALUES (42, 1798715050.0870671, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "trying"}', '2026-12-31-merged');
INSERT INTO events VALUES (43, 1798715050.3212414, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "applying"}', '2026-12-31-merged');
INSERT INTO events VALUES (44, 1798715050.3630574, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "deploying"}', '2026-12-31-merged');
INSERT INTO events VALUES (45, 1798715050.3630574, 'merged', 'shop', 4, NULL, '{"commit": "0df8676794a66c42f60e1731b76ede8e055f7b84"}', '');
INSERT INTO events VALUES (46, 1798715050.3689725, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "observing"}', '2026-12-31-merged');
INSERT INTO events VALUES (47, 1798715050.3845172, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "done"}', '2026-12-31-merged');
INSERT INTO events VALUES (48, 1798715050.4240801, 'memory', '', NULL, NULL, '{"book": "USER.md", "size": 28, "cap": 1375, "by": "user"}', '');
INSERT INTO events VALUES (49, 1798715050.447176, 'rule', '', NULL, NULL, '{"rule": "r2", "source": "user"}', 'Test it');
INSERT INTO events VALUES (50, 1798715050.826668, 'run', 'shop', 1, NULL, '{"outcome": "Answered", "provider": "claude", "tokens": 723, "cost": 0.0030840000000000004, "input": 711, "output": 12, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (51, 1798715051.2279692, 'run', 'shop', 1, NULL, '{"outcome": "Answered", "provider": "claude", "tokens": 691, "cost": 0.0029560000000000003, "input": 679, "output": 12, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (52, 1798715051.2568955, 'accepted', 'shop', 4, 4, '{"hash": "8fef52075156f5650b700442b4ad97e7"}', '');
INSERT INTO events VALUES (53, 1798715051.2601907, 'task', 'shop', 4, 4, '{"state": "running", "was": "queued", "after": 0.0032951831817626953}', '');
INSERT INTO events VALUES (54, 1798715051.2898054, 'request', 'shop', 4, 4, '{"by": "user"}', 'Tidy up');
INSERT INTO events VALUES (55, 1798715052.0344903, 'handover', 'shop', 4, 4, '{"hash": "8fef52075156f5650b700442b4ad97e7", "accepted": "8fef52075156f5650b700442b4ad97e7"}', '');
INSERT INTO events VALUES (56, 1798715052.107632, 'first_output', 'shop', 4, 4, '{"provider": "claude", "after": 0.8507363796234131}', '');
INSERT INTO events VALUES (57, 1798715052.1430395, 'rule_hit', 'shop', 4, 4, '{"rule": "r1", "level": "hard"}', 'Bash touch banned');
INSERT INTO events VALUES (58, 1798715052.293929, 'correction', 'shop', 4, 4, '{"repeats": ""}', 'Never use npm');
INSERT INTO events VALUES (59, 1798715052.391703, 'task', 'shop', 4, 4, '{"state": "waiting", "was": "running", "after": 1.13151216506958}', '');
INSERT INTO events VALUES (60, 1798715052.391703, 'question', 'shop', 4, 4, '{}', 'make tidy');
INSERT INTO events VALUES (61, 1798715052.4369664, 'task', 'shop', 4, 4, '{"state": "queued", "was": "waiting", "after": 0.04526352882385254}', '');
INSERT INTO events VALUES (62, 1798715052.4369664, 'answer', 'shop', 4, 4, '{}', 'always');
INSERT INTO events VALUES (63, 1798715052.4449186, 'task', 'shop', 4, 4, '{"state": "running", "was": "queued", "after": 0.007952213287353516}', '');
INSERT INTO events VALUES (64, 1798715052.6534905, 'run', 'shop', 4, 4, '{"outcome": "Answered", "provider": "claude", "tokens": 52298, "cost": 0.21088800000000002, "input": 52192, "output": 106, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (65, 1798715052.6534905, 'task', 'shop', 4, 4, '{"state": "done", "was": "running", "after": 0.2085719108581543, "total": 1.3965950012207031}', '');
INSERT INTO events VALUES (66, 1798715052.6534905, 'result', 'shop', 4, 4, '{}', 'It is tidy.');
INSERT INTO events VALUES (67, 1798715052.7367027, 'iteration', 'shop', 5, NULL, '{"name": "2026-12-31-question"}', 'question');
INSERT INTO events VALUES (68, 1798715052.827094, 'accepted', 'shop', 5, 5, '{"hash": "f9215d84066cd6f3c89e0588eddd8c54"}', '');
INSERT INTO events VALUES (69, 1798715052.8311925, 'task', 'shop', 5, 5, '{"state": "running", "was": "queued", "after": 0.004098415374755859}', '');
INSERT INTO events VALUES (70, 1798715052.8520386, 'request', 'shop', 5, 5, '{"by": "user"}', 'Add a cache');
INSERT INTO events VALUES (71, 1798715053.589304, 'session', 'shop', 5, 5, '{"how": "new"}', '20898224-5bc8-45b3-99fe-d460d04fb65b');
INSERT INTO events VALUES (72, 1798715053.607672, 'handover', 'shop', 5, 5, '{"hash": "f9215d84066cd6f3c89e0588eddd8c54", "accepted": "f9215d84066cd6f3c89e0588eddd8c54"}', '');
INSERT INTO events VALUES (73, 1798715053.7164736, 'first_output', 'shop', 5, 5, '{"provider": "claude", "after": 0.8893795013427734}', '');
INSERT INTO events VALUES (74, 1798715053.843791, 'run', 'shop', 5, 5, '{"outcome": "Asked", "provider": "claude", "tokens": 12746, "cost": 0.05244, "input": 12655, "output": 91, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (75, 1798715053.843791, 'task', 'shop', 5, 5, '{"state": "waiting", "was": "running", "after": 1.0125985145568848}', '');
INSERT INTO events VALUES (76, 1798715053.843791, 'question', 'shop', 5, 5, '{}', 'Which cache?
- Redis（推荐）: what Redis（推荐） leads to
- SQLite: what SQLite leads to');
INSERT INTO events VALUES (77, 1798715053.9852757, 'iteration', 'shop', 6, NULL, '{"name": "2026-12-31-unsent"}', 'unsent');
INSERT INTO events VALUES (78, 1798715054.0986018, 'accepted', 'shop', 6, 6, '{"hash": "185f8db32271fe25f561a6fc938b2e26"}', '');
INSERT INTO events VALUES (79, 1798715054.1159658, 'task', 'shop', 6, 6, '{"state": "running", "was": "queued", "after": 0.017364025115966797}', '');
INSERT INTO events VALUES (80, 1798715054.1564498, 'request', 'shop', 6, 6, '{"by": "user"}', 'Hello');
INSERT INTO events VALUES (81, 1798715054.83983, 'session', 'shop', 6, 6, '{"how": "new"}', '127f06e6-ff6f-47fa-8a63-831dd388fd0c');
INSERT INTO events VALUES (82, 1798715054.8480422, 'handover', 'shop', 6, 6, '{"hash": "185f8db32271fe25f561a6fc938b2e26", "accepted": "185f8db32271fe25f561a6fc938b2e26"}', '');
INSERT INTO events VALUES (83, 1798715054.9121344, 'first_output', 'shop', 6, 6, '{"provider": "claude", "after": 0.8135325908660889}', '');
INSERT INTO events VALUES (84, 1798715054.93736, 'run', 'shop', 6, 6, '{"outcome": "Answered", "provider": "claude", "tokens": 12659, "cost": 0.050796, "input": 12649, "output": 10, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (85, 1798715054.93736, 'task', 'shop', 6, 6, '{"state": "done", "was": "running", "after": 0.8213942050933838, "total": 0.8387582302093506}', '');
INSERT INTO events VALUES (86, 1798715054.93736, 'result', 'shop', 6, 6, '{}', 'echo: Hello');
INSERT INTO events VALUES (87, 1798715054.9960787, 'accepted', 'shop', 6, 7, '{"hash": "cee05929350c5daf52542fc43662beca"}', '');
INSERT INTO events VALUES (88, 1798715054.9995818, 'task', 'shop', 6, 7, '{"state": "running", "was": "queued", "after": 0.003503084182739258}', '');
INSERT INTO events VALUES (89, 1798715055.020378, 'request', 'shop', 6, 7, '{"by": "user"}', 'Count the orders');
INSERT INTO events VALUES (90, 1798715055.0501895, 'handover', 'shop', 6, 7, '{"hash": "cee05929350c5daf52542fc43662beca", "accepted": "cee05929350c5daf52542fc43662beca"}', '');
INSERT INTO events VALUES (91, 1798715055.0749588, 'first_output', 'shop', 6, 7, '{"provider": "claude", "after": 0.07888007164001465}', '');
INSERT INTO events VALUES (92, 1798715055.0925014, 'run', 'shop', 6, 7, '{"outcome": "Answered", "provider": "claude", "tokens": 12693, "cost": 0.050963999999999995, "input": 12681, "output": 12, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (93, 1798715055.0925014, 'task', 'shop', 6, 7, '{"state": "done", "was": "running", "after": 0.09291958808898926, "total": 0.09642267227172852}', '');
INSERT INTO events VALUES (94, 1798715055.0925014, 'result', 'shop', 6, 7, '{}', 'There are 42 orders.');
INSERT INTO events VALUES (95, 1798715055.146994, 'iteration', 'shop', 7, NULL, '{"name": "2026-12-31-parked"}', 'parked');
INSERT INTO events VALUES (96, 1798715055.2283673, 'accepted', 'shop', 7, 8, '{"hash": "5fd499ef1bce0aefb36a4e79c65efa6f"}', '');
INSERT INTO events VALUES (97, 1798715055.2392008, 'task', 'shop', 7, 8, '{"state": "running", "was": "queued", "after": 0.010833501815795898}', '');
INSERT INTO events VALUES (98, 1798715055.269673, 'request', 'shop', 7, 8, '{"by": "user"}', 'Write the manual');
INSERT INTO events VALUES (99, 1798715055.898317, 'session', 'shop', 7, 8, '{"how": "new"}', 'ed361055-2c6a-4317-addf-610e015407b4');
INSERT INTO events VALUES (100, 1798715055.9077566, 'handover', 'shop', 7, 8, '{"hash": "5fd499ef1bce0aefb36a4e79c65efa6f", "accepted": "5fd499ef1bce0aefb36a4e79c65efa6f"}', '');
INSERT INTO events VALUES (101, 1798715055.986476, 'run', 'shop', 7, 8, '{"outcome": "ProviderDown", "provider": "claude", "tokens": 0, "cost": 0, "input": 0, "output": 0, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (102, 1798715055.986476, 'outage', '', NULL, NULL, '{"provider": "claude", "trouble": "quota", "again": false}', 'You have reached your 5-hour usage limit.');
INSERT INTO events VALUES (103, 1798715055.986476, 'task', 'shop', 7, 8, '{"state": "queued", "was": "running", "after": 0.7472751140594482}', '');
INSERT INTO events VALUES (104, 1798715056.0864255, 'task', 'shop', 7, 8, '{"state": "parked", "was": "queued", "after": 0.09994959831237793}', '');
INSERT INTO events VALUES (105, 1798715056.1913323, 'iteration', 'shop', 8, NULL, '{"name": "2026-12-31-schedule"}', 'schedule');
INSERT INTO events VALUES (106, 1798715064.0127916, 'proposal', '', NULL, NULL, '{"state": "open"}', 'P0001');
INSERT INTO events VALUES (107, 1798715064.1514194, 'proposal', '', NULL, NULL, '{"state": "applying"}', 'P0001');
INSERT INTO events VALUES (108, 1798715064.1848366, 'change', '', NULL, NULL, '{"change": 2, "stage": "trying"}', 'P0001');
INSERT INTO events VALUES (109, 1798715064.3695, 'change', '', NULL, NULL, '{"change": 2, "stage": "applying"}', 'P0001');
INSERT INTO events VALUES (110, 1798715064.443386, 'change', '', NULL, NULL, '{"change": 2, "stage": "deploying"}', 'P0001');
INSERT INTO events VALUES (111, 1798715064.4807487, 'change', '', NULL, NULL, '{"change": 2, "stage": "observing"}', 'P0001');
INSERT INTO changes VALUES (1, 'merge', 'shop', '2026-12-31-merged', 4, 1588150761139732523, @OWNER@, 0, 'done', 0, 'a6bfb882138fcba032953dee4f32de5cb7be1bee', '0df8676794a66c42f60e1731b76ede8e055f7b84', 1, 0.0, '[{"state": "passed", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}]', '[]', NULL, NULL, '{"workspace": {"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-31-merged", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-31-merged", "iteration": "2026-12-31-merged", "branch": "iteration/2026-12-31-merged", "base": "main", "commit": ""}, "head": "475a6fc91a676117d72ac8bac47c7c08ffb45c47", "scope": {"tier": "T1", "summary": "", "origin": "a6bfb882138fcba032953dee4f32de5cb7be1bee", "first_event": 0}, "last_task": 3, "protected_confirmed": false}');
INSERT INTO changes VALUES (2, 'proposal', '(proposals)', 'P0001', NULL, 1588150704940253189, @OWNER@, 1, 'observing', 0, '', '', 1, 1798736664.565657, '[{"state": "passed", "finding": null, "warnings": []}, {"state": "passed", "finding": null, "warnings": []}, {"state": "passed", "finding": null, "warnings": []}]', '[{"at": 1798715064.565657, "finding": null}]', NULL, NULL, '{"point": "quota", "target": "quota::claude", "evidence": {"key": "anomaly.quota", "fields": {"subject": "claude", "project": "", "detail": "", "value": "1", "limit": "0"}}, "remedy": "setting", "change": {"key": "claude.max_parallel", "old": "3", "new": "2"}, "state": "open", "since": 1798715064.0127916, "baseline": null, "id": 1}');
INSERT INTO streaks VALUES ('shop', 0, 0.0);
INSERT INTO deliveries VALUES (4, '', 1, 1, 3, 0, 1588150761139732523, @OWNER@, 1, 0, '{"tier": "T1", "summary": "", "origin": "", "first_event": 45}', '[]', NULL);
INSERT INTO reviews VALUES ('4:475a6fc91a676117d72ac8bac47c7c08ffb45c47', 'Claude', 0, '{"verdict": "pass", "summary": "看过了", "faults": [], "tier": "T2", "documents": "齐全", "questions": "没有多问"}', '```json
{"verdict": "pass", "summary": "看过了", "faults": [], "tier": "T2", "documents": "齐全", "questions": "没有多问"}
```');
INSERT INTO deliverables VALUES (4, 'features/2026-12-31-merged/deliverables/notes.txt', '2b9382b32396b2676f6109edec11c54eaa741ddc38508b79c2da0286e1655ec3');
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
INSERT INTO drafts VALUES (2, 'user', 'gap', '', '', 0, 0, '---
type: gap
id: ''''
date: ''2026-12-31''
level: soft
project: shop
require: pytest
paths:
- src/
hit_count: 0
false_positives: 0
source_ids: []
keywords: []
tags: []
---

# Test it

Test it
');
INSERT INTO drafts VALUES (3, 'claude', 'ban', '', '', 1, 1, '---
type: ban
id: ''''
date: ''2026-12-31''
level: soft
match: \bnpm\b
project: shop
hit_count: 0
false_positives: 0
source_ids: []
keywords: []
tags: []
---

# Never use npm

Never use npm
');
INSERT INTO hits VALUES (1, 'r1', 4, 1, '');
INSERT INTO proposals VALUES (1, 'quota', 'quota::claude', 'setting', 'applying', 1798715064.1514194, 1.0, '{"key": "anomaly.quota", "fields": {"subject": "claude", "project": "", "detail": "", "value": "1", "limit": "0"}}', '{"key": "claude.max_parallel", "old": "3", "new": "2"}');
INSERT INTO memory_versions VALUES (1, 'MEMORY.md', 1798715044.4081109, 'user', 'Prefer uv to pip.');
INSERT INTO memory_versions VALUES (2, 'USER.md', 1798715050.4240801, 'user', 'Answers are read on a phone.');
DELETE FROM records_data;
INSERT INTO records_data VALUES (1, X'08082b');
INSERT INTO records_data VALUES (10, X'000000000102020002010101020101');
INSERT INTO records_data VALUES (137438953473, X'000000ee02306107060101031006010103020264640706010102040265640d0601010501046361727407060101040606010103010269730d060101041006010104011170386439303031643332633661373033640702020602020a02020602020106736561726368170601010406060101030204746172741706010102060265641d0601010501037468650d0601010210060101020002316107080101020306060101050a06010103010163070601010406060101030101690d0601010410060101040101700702020602020a02020602020101731708010102040608010103040101740d060101021006010102040d0909100e1f120b090f140d0d0f0f');
INSERT INTO records_data VALUES (274877906945, X'0000024302306121060101030202646421060101020402656427060101050109646f63756d656e7473290601011001066661756c7473290601010d01026973270601010401046a736f6e290601010601056c6f67696e21060101040606010103011170386439303031643332633661373033642102020602020202020402020203617373290601010801097175657374696f6e73290601011301067265766965772906010103010773756d6d617279290601010901027432290601010f0202686527060101020203696572290601010e0107766572646963742908010102070103e4ba86290601010c0103e585a829060101120205a49ae997ae29060101160202aea129060101050106e69c89e5a49a29060101150205b2a1e69c8929060101140106e79c8be8bf87290601010a0106e8af84e5aea129060101040205bf87e4ba86290601010b0103e997ae29060101170205bd90e585a829060101110002316121080101020306060101050101642906010110010166290601010d010169270601010401016a290601010601016c210601010406060101030101702102020602020208020101080402020101712906010113010172290601010301017329060101090101742706010102020801010e030101762908010102070103e4ba86290601010c0103e585a829060101120202a49a29060101160202aea129060101050103e69c8929060101150202b2a129060101140103e79c8b290601010a0103e8af8429060101040202bf87290601010b0103e997ae29060101170202bd90290601011104080909100d090b111f0a100d0e09090a0f0a0a0c090d0c0d0d0c0a0c0f080808080d120808080e090a0a09090a090a0a090a');
DELETE FROM records_idx;
INSERT INTO records_idx VALUES (1, X'', 2);
INSERT INTO records_idx VALUES (2, X'', 2);
DELETE FROM records_docsize;
INSERT INTO records_docsize VALUES (7, X'0103');
INSERT INTO records_docsize VALUES (13, X'0104');
INSERT INTO records_docsize VALUES (23, X'0103');
INSERT INTO records_docsize VALUES (29, X'0104');
INSERT INTO records_docsize VALUES (33, X'0103');
INSERT INTO records_docsize VALUES (39, X'0104');
INSERT INTO records_docsize VALUES (41, X'0116');
INSERT INTO records_docsize VALUES (45, X'0100');
DELETE FROM records_config;
INSERT INTO records_config VALUES ('version', 4);
INSERT INTO directives VALUES (1, 'shop', 5, 1, 'Answer in one line');
INSERT INTO mental_models VALUES (1, 'shop', 'cart', 45, 'It has a cart. [#7]');
INSERT INTO inquiries VALUES (1, 'shop', 1, 1588150704940253189, @OWNER@, 1798715050.5131352, 'raw', 'high', 1, 0, 'cart');
INSERT INTO inquiries VALUES (2, 'shop', 1, 1588150704940253189, @OWNER@, 1798715050.882199, 'raw', 'mid', NULL, 0, 'Is there a cart?');
INSERT INTO tallies VALUES ('awake', 1798675200.0, '', '', '', 6.0);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'cost', 0.102184);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'input', 25281.0);
INSERT INTO tallies VALUES ('cost', 1798714980.0, 'shop', 'claude', 'output', 53.0);
INSERT INTO tallies VALUES ('cost', 1798715040.0, 'shop', 'claude', 'cost', 0.655264);
INSERT INTO tallies VALUES ('cost', 1798715040.0, 'shop', 'claude', 'input', 161591.0);
INSERT INTO tallies VALUES ('cost', 1798715040.0, 'shop', 'claude', 'output', 445.0);
INSERT INTO tallies VALUES ('drop', 1798714980.0, '', 'Discord', '', 0.0);
INSERT INTO tallies VALUES ('drop', 1798715040.0, '', 'Discord', '', 0.0);
INSERT INTO tallies VALUES ('handover', 1798714980.0, 'shop', 'intact', '', 1.0);
INSERT INTO tallies VALUES ('handover', 1798715040.0, 'shop', 'intact', '', 7.0);
INSERT INTO tallies VALUES ('memory', 1798715044.4081109, '', 'MEMORY.md', 'cap', 2200.0);
INSERT INTO tallies VALUES ('memory', 1798715044.4081109, '', 'MEMORY.md', 'size', 17.0);
INSERT INTO tallies VALUES ('memory', 1798715044.4081109, '', 'MEMORY.md', 'told', 1.0);
INSERT INTO tallies VALUES ('memory', 1798715050.4240801, '', 'USER.md', 'cap', 1375.0);
INSERT INTO tallies VALUES ('memory', 1798715050.4240801, '', 'USER.md', 'size', 28.0);
INSERT INTO tallies VALUES ('memory', 1798715050.4240801, '', 'USER.md', 'told', 1.0);
INSERT INTO tallies VALUES ('processes', 1798715044.1455443, '', 'browsers', '', 0.0);
INSERT INTO tallies VALUES ('processes', 1798715044.1455443, '', 'others', '', 0.0);
INSERT INTO tallies VALUES ('quota', 1798715040.0, '', 'claude', '', 1.0);
INSERT INTO tallies VALUES ('run', 1798714980.0, 'shop', '', '', 1.0);
INSERT INTO tallies VALUES ('run', 1798715040.0, 'shop', '', '', 10.0);
INSERT INTO tallies VALUES ('session', 1798714980.0, 'shop', '', '', 1.0);
INSERT INTO tallies VALUES ('session', 1798715040.0, 'shop', '', '', 5.0);
INSERT INTO tallies VALUES ('verdict', 1798715040.0, 'shop', 'pass', '', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'first_output', '2', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'queue', '0', 1.0);
INSERT INTO tallies VALUES ('wait', 1798714980.0, 'shop', 'total', '2', 1.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'first_output', '0', 1.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'first_output', '1', 4.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'first_output', '2', 1.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'queue', '0', 8.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'total', '0', 1.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'total', '1', 3.0);
INSERT INTO tallies VALUES ('wait', 1798715040.0, 'shop', 'total', '2', 1.0);
INSERT INTO episodes VALUES (1, 1798715058.9532738, 1798715064.0127916, 1, '{"why": "quota", "value": 1.0, "limit": 0.0, "subject": "claude", "project": "", "detail": "", "is_told": true}');
INSERT INTO overrides VALUES ('claude.max_parallel', '2', '3', 1);
INSERT INTO schedules VALUES (1, 8, @OWNER@, '*/10 * * * *', 1798715056.3342297, NULL, 0, 0, 'Check the links');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('outbox', 38);
INSERT INTO sqlite_sequence VALUES ('directives', 1);
INSERT INTO sqlite_sequence VALUES ('mental_models', 1);
INSERT INTO sqlite_sequence VALUES ('schedules', 1);
