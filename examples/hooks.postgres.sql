-- The body of a CI build's webhook, as the view build_hook_payloads. Load it after p_ci_builds.
CREATE TABLE projects AS
SELECT id, 'project-' || id AS name, 'group-' || id % 400 AS namespace,
       'The services, libraries and deployment files of project ' || id || ', with their tests and documentation.' AS description,
       'https://git.example.com/group-' || id % 400 || '/project-' || id AS web_url,
       'git@git.example.com:group-' || id % 400 || '/project-' || id || '.git' AS git_ssh_url,
       'https://git.example.com/group-' || id % 400 || '/project-' || id || '.git' AS git_http_url,
       (id % 3 * 10)::int AS visibility_level
FROM generate_series(1::bigint, 20000) id;
ALTER TABLE projects ADD PRIMARY KEY (id);

CREATE TABLE users AS
SELECT id, 'User ' || id AS name, 'user' || id AS username,
       'https://git.example.com/uploads/-/system/user/avatar/' || id || '/avatar.png' AS avatar_url,
       'user' || id || '@example.com' AS email
FROM generate_series(0::bigint, 999) id;
ALTER TABLE users ADD PRIMARY KEY (id);

CREATE TABLE ci_runners AS
SELECT id, 'shared-runner-' || id || '.ci.example.com' AS description, 'instance_type' AS runner_type,
       true AS active, true AS is_shared, ARRAY['linux', 'docker', 'size-' || id % 4] AS tags
FROM generate_series(1::bigint, 499) id;
ALTER TABLE ci_runners ADD PRIMARY KEY (id);

CREATE TABLE ci_pipelines AS
SELECT commit_id AS id, commit_id % 1000 AS user_id,
       left(encode(sha256(int8send(commit_id)), 'hex'), 40) AS sha,
       left(encode(sha256(int8send(commit_id - 1)), 'hex'), 40) AS before_sha,
       'Speed up the test suite, part ' || commit_id AS message,
       CASE WHEN bool_or(status = 'failed') THEN 'failed' ELSE 'success' END AS status,
       min(started_at) AS started_at, max(finished_at) AS finished_at
FROM p_ci_builds GROUP BY commit_id;
ALTER TABLE ci_pipelines ADD PRIMARY KEY (id);

-- A column that holds a row becomes a nested object. Naming the row's type gives its fields their names, and is
-- several times quicker than json_build_object.
CREATE TYPE hook_commit AS (
    id bigint, name text, sha text, message text, author_name text, author_email text, author_url text, status text,
    duration int, started_at timestamptz, finished_at timestamptz, started_at_iso text, finished_at_iso text);
CREATE TYPE hook_repository AS (
    name text, url text, description text, homepage text, git_http_url text, git_ssh_url text, visibility_level int);
CREATE TYPE hook_environment AS (name text, action text);

CREATE VIEW build_hook_payloads AS
SELECT 'build' AS object_kind, b.ref, false AS tag, c.before_sha, c.sha, 0 AS retries_count,
       b.id AS build_id, b.name AS build_name, b.stage AS build_stage, b.status AS build_status,
       b.created_at AS build_created_at, b.started_at AS build_started_at, b.finished_at AS build_finished_at,
       date_part('epoch', b.finished_at - b.started_at) AS build_duration,
       date_part('epoch', b.started_at - b.queued_at) AS build_queued_duration,
       b.allow_failure AS build_allow_failure,
       CASE WHEN b.status = 'failed' THEN 'script_failure' END AS build_failure_reason,
       b.commit_id AS pipeline_id, b.project_id, p.namespace || ' / ' || p.name AS project_name,
       r AS runner,
       u AS "user",
       p AS project,
       ROW(c.id, NULL, c.sha, c.message, u.name, u.email, 'https://git.example.com/' || u.username, c.status,
           date_part('epoch', c.finished_at - c.started_at), c.started_at, c.finished_at,
           to_char(c.started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
           to_char(c.finished_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'))::hook_commit AS commit,
       ROW(p.name, p.git_ssh_url, p.description, p.web_url, p.git_http_url, p.git_ssh_url,
           p.visibility_level)::hook_repository AS repository,
       CASE WHEN b.stage = 'deploy' THEN ROW('production', 'start')::hook_environment END AS environment
FROM p_ci_builds b
LEFT JOIN projects p ON p.id = b.project_id
LEFT JOIN ci_pipelines c ON c.id = b.commit_id
LEFT JOIN users u ON u.id = c.user_id
LEFT JOIN ci_runners r ON r.id = b.runner_id;

ANALYZE projects, users, ci_runners, ci_pipelines;
