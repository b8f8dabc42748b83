import json
import socket

from tests.catalogs import published
from tests.deployment import BATCH, Deployment, Sender, batch
from tests.server import wait_for

SECRET = "the patient said something private"


def start_job(server, kind, **arguments):
    script = f"from ingest.runtime import jobs; print(jobs.enqueue({kind!r}, None, **{arguments}).pk)"
    return server.manage("shell", "-v0", "-c", script)


def check_a_job_outlives_its_process(folder, **env):
    """The job fetches a catalog from a host that answers only its second attempt."""
    with (
        socket.create_server(("127.0.0.1", 0)) as host,
        Deployment(folder, TOKENBOOK_ALLOW_PRIVATE_HOSTS="127.0.0.1", **env) as server,
    ):
        host.settimeout(60)
        server.set_prices()
        pk = start_job(server, "update_catalog", author="ada", url=f"http://127.0.0.1:{host.getsockname()[1]}/")

        def job():
            return server.query(f"SELECT state, attempts, CAST(result AS text) FROM ingest_job WHERE id = {pk}")[0]

        with host.accept()[0]:
            Sender(server).send()
            server.settle()  # a long job holds up no event
            assert job()[:2] == ("running", 1)
            server.kill()
        server.start()
        with host.accept()[0] as connection:
            connection.recv(65_536)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + published().encode())
        wait_for(lambda: job() == ("done", 2, "1"))


def test_a_job_on_a_worker_is_run_again_after_a_kill(postgres, redis, tmp_path):
    check_a_job_outlives_its_process(tmp_path, DATABASE_URL=postgres.migrated_database(), REDIS_URL=redis.url(1))


def test_a_job_inside_serve_is_run_again_after_a_kill(tmp_path):
    check_a_job_outlives_its_process(tmp_path)


def test_the_server_and_the_worker_stop_cleanly_when_asked(production, sender):
    with sender.under_load():
        for process in production.processes:
            process.terminate()
        assert [process.wait(30) for process in production.processes] == [0, 0]
    production.kill()
    production.start()
    sender.assert_nothing_is_lost_or_doubled()


def test_the_schedule_runs_in_both_modes(production, embedded):
    for server in (production, embedded):
        wait_for(lambda s=server: s.query("SELECT name FROM ingest_lastrun WHERE name = 'prune_old_requests'"))


def test_a_bad_event_is_kept_as_failed_and_blocks_nothing(production, sender):
    production.query("ALTER TABLE ingest_request ADD CONSTRAINT refuses CHECK (request_id <> 'r61') NOT VALID")
    for _ in range(3):
        sender.send()
    production.settle()
    production.query("ALTER TABLE ingest_request DROP CONSTRAINT refuses")
    ((call, error),) = sender.select("call_id, error", "failedevent")
    assert (call, "refuses" in error, len(sender.select("id", "request"))) == ("r61", True, 3 * BATCH - 1)
    start_job(production, "retry_failed_events")
    wait_for(lambda: not sender.select("id", "failedevent"))
    sender.assert_nothing_is_lost_or_doubled()


def test_a_backlog_past_its_limit_is_answered_with_503_until_a_worker_catches_up(postgres, redis, tmp_path):
    urls = {"DATABASE_URL": postgres.migrated_database(), "REDIS_URL": redis.url(1)}
    with Deployment(tmp_path, TOKENBOOK_MAX_BACKLOG="100", **urls) as server:
        server.kill(*server.running("worker"))
        server.set_prices()
        sender = Sender(server)
        wait_for(lambda: sender.send() == 503)
        refused = server.post(sender.key, batch(0))
        assert "TOKENBOOK_MAX_BACKLOG" in refused.json()["detail"] and refused.headers["Retry-After"]
        assert server.http.get("/healthz").json() == {"pending": len(sender.acknowledged) * BATCH}
        server.spawn("worker")
        wait_for(lambda: sender.send() == 202)
        sender.assert_nothing_is_lost_or_doubled()


def test_an_import_larger_than_the_backlog_waits_for_the_workers(postgres, redis, tmp_path):
    urls = {"DATABASE_URL": postgres.migrated_database(), "REDIS_URL": redis.url(1)}
    (tmp_path / "events.jsonl").write_text("\n".join(json.dumps(event) for n in range(100) for event in batch(n)))
    with Deployment(tmp_path, TOKENBOOK_MAX_BACKLOG="100", **urls) as server:
        server.kill(*server.running("worker"))
        key = server.manage("create_key", "shop")
        server.post(key, batch(0) + batch(1))
        importing = server.spawn("import_usage", "events.jsonl", "--project", "shop")
        server.spawn("worker")
        assert importing.wait(60) == 0
        server.settle()
        assert server.query("SELECT count(*) FROM ingest_request") == [(100 * BATCH,)]


def test_no_message_text_or_key_reaches_a_log_or_a_file(production, postgres, sender):
    usage = {"input_tokens": 1, "output_tokens": 1}
    good = {"response": {"id": "a", "model": "m", "content": [{"type": "text", "text": SECRET}], "usage": usage}}
    headers = {"Authorization": f"Bearer {sender.key}"}
    assert production.post(sender.key, [good, {"timestamp": SECRET} | good]).json()["accepted"] == 1
    production.http.post("/api/v1/events", content=json.dumps(good)[:-5], headers=headers)
    production.http.get(f"/api/v1/{SECRET}", headers=headers)
    production.settle()
    postgres.run("CHECKPOINT")
    for file in [*production.folder.rglob("*"), *postgres.folder.rglob("*")]:
        content = file.read_bytes() if file.is_file() else b""
        assert SECRET.encode() not in content and sender.key.encode() not in content, file


def test_connections_commit_synchronously_and_compile_nothing(production, postgres):
    name = production.env["DATABASE_URL"].rpartition("/")[2]
    postgres.run(f"ALTER DATABASE {name} SET synchronous_commit = off")
    script = "from ingest.runtime.sql import query; print(query('SHOW synchronous_commit'), query('SHOW jit'))"
    assert production.manage("shell", "-v0", "-c", script) == "[('on',)] [('off',)]"
