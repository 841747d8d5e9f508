-- Format 1 of results.sqlite. docs/results.md describes it. Columns marked JSON hold text.
CREATE TABLE meta (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL                -- JSON
);
CREATE TABLE clips (
    id TEXT PRIMARY KEY,
    position INTEGER NOT NULL,         -- in the manifest
    folder TEXT NOT NULL,
    audio_hash TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    source TEXT NOT NULL,              -- JSON; its path is relative to the results folder
    languages TEXT NOT NULL,           -- JSON
    fields TEXT NOT NULL,              -- JSON
    reference TEXT                     -- JSON
);
CREATE TABLE renderings (               -- of clips under conditions other than clean
    clip_id TEXT NOT NULL,
    condition TEXT NOT NULL,
    draw INTEGER NOT NULL,
    path TEXT NOT NULL,                -- relative to the results folder; the file may be gone
    rendered TEXT NOT NULL,            -- JSON: the audio's hash and length, time scale and labels
    PRIMARY KEY (clip_id, condition, draw)
);
CREATE TABLE quality (                  -- by the model that meta names as qualityModel
    clip_id TEXT NOT NULL,
    condition TEXT NOT NULL,
    draw INTEGER NOT NULL,
    quality TEXT NOT NULL,             -- JSON: each segment's MOS, STOI, SI-SDR; or a problem
    PRIMARY KEY (clip_id, condition, draw)
);
CREATE TABLE providers (
    name TEXT PRIMARY KEY,
    folder TEXT NOT NULL,
    info TEXT NOT NULL                 -- JSON
);
CREATE TABLE trials (
    provider TEXT NOT NULL,
    clip_id TEXT NOT NULL,
    condition TEXT NOT NULL,
    draw INTEGER NOT NULL,
    status TEXT NOT NULL,              -- answered, failed or pending
    cause TEXT,
    message TEXT,
    request_key TEXT,
    latency_ms REAL,
    fetched_at REAL,                   -- seconds since 1970
    cost_usd REAL,                     -- the list price; NULL where that is unknown
    stream TEXT,                       -- JSON; NULL unless it was streamed
    model_version TEXT,
    capabilities TEXT,                 -- comma-separated
    scores TEXT,                       -- JSON; NULL until scored, and 'null' with no reference
    request TEXT,                      -- JSON
    transcript TEXT,                   -- JSON
    raw BLOB,
    PRIMARY KEY (provider, clip_id, condition, draw)
);
CREATE INDEX trials_by_clip ON trials (clip_id);
CREATE VIEW trial_scores AS
SELECT provider, clip_id, condition, draw, status, latency_ms,
       json_extract(scores, '$.wer.errors') AS errors,
       json_extract(scores, '$.wer.referenceLength') AS reference_length,
       json_extract(transcript, '$.text') AS text
FROM trials;
PRAGMA user_version = 1;
