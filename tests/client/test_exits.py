"""Nothing is lost at an ordinary exit, with no call to `flush`."""

import asyncio
import inspect
import signal
import socket
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from celery import Celery

from tests.client import wire
from tests.client.loopback import Inbox, Reply
from tests.client.processes import run_python, running_python
from tokenbook_client import ASGIMiddleware, Tokenbook

APP = "tests.client.exiting_app"
USAGE = {"input_tokens": 5, "output_tokens": 1}
KILLED = -signal.SIGTERM
PRELUDE = """
import atexit, multiprocessing, os, signal, sys, threading, time
from tokenbook_client import Tokenbook
from tokenbook_client.delivery import sender
sender.INTERVAL = 600  # so that an event goes only because the process ends
USAGE = {"input_tokens": 5}
def terminate():
    os.kill(os.getpid(), signal.SIGTERM)
"""


def run_script(inbox, script, exit_code=0):
    return run_python("-Sc", PRELUDE + textwrap.dedent(script), url=inbox.url, exit_code=exit_code)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def statuses(inbox):
    return [event["status"] for event in inbox.events]


def test_sigterm_sends_what_waits_and_then_kills(inbox):
    done = run_script(inbox, "Tokenbook().record(USAGE); terminate(); print('went on')", KILLED)
    assert (len(inbox.events), done.stdout, done.stderr) == (1, "", "")


def test_sigterm_reports_a_call_in_flight_as_incomplete(inbox, provider):
    provider.will(wire.chat(), Reply(wire.chat(), gate=threading.Event()))
    with running_python("-c", f"from {APP} import call; call(); call()", url=inbox.url, PROVIDER=provider.url) as app:
        wait_until(lambda: len(provider.requests) == 2)
        app.terminate()
        assert app.wait(30) == KILLED
    assert statuses(inbox) == ["ok", "incomplete"]


def test_sigterm_that_lands_inside_the_queue_loses_nothing(inbox):
    script = """
        from tokenbook_client.delivery import outbox
        book = Tokenbook()
        book.record(USAGE)
        take_place = outbox.Outbox._take_place
        outbox.Outbox._take_place = lambda self: terminate() or take_place(self)
        book.record(USAGE)
        time.sleep(60)
    """
    assert run_script(inbox, script, KILLED).stderr == ""
    assert len(inbox.events) == 2


MOMENTS = {"before the import": 0, "before the first call": 2, "after it": 3}


@pytest.mark.parametrize("when", MOMENTS)
@pytest.mark.parametrize(
    ("handler", "exit_code", "printed"),
    [
        ("print('handled')", 0, "handled\nwent on\n"),
        ("sys.exit(7)", 7, ""),
        ("os._exit(8)", 8, ""),
        ("signal.signal(signal.SIGTERM, signal.SIG_DFL); terminate()", KILLED, ""),
        ("previous(*given) if callable(previous) else sys.exit(9)", 9, ""),
    ],
)
def test_the_apps_own_handler_decides_what_sigterm_does(when, handler, exit_code, printed, inbox):
    steps = [PRELUDE, "book = Tokenbook()", "book.record(USAGE)"]
    steps.insert(MOMENTS[when], "previous = set_handler(15, handler)")
    script = [
        "from signal import signal as set_handler",
        f"def handler(*given): {handler}",
        *steps,
        "assert signal.getsignal(signal.SIGTERM) is handler",
        "terminate(); print('went on')",
    ]
    assert run_python("-Sc", "\n".join(script), url=inbox.url, exit_code=exit_code).stdout == printed
    assert len(inbox.events) == 1


@pytest.mark.parametrize(
    ("handler", "exit_code"),
    [("lambda: os._exit(8)", 8), ("lambda: (loop.remove_signal_handler(15), book.record(USAGE), terminate())", KILLED)],
)
def test_an_event_loops_handler_loses_nothing(handler, exit_code, inbox):
    script = f"""
        import asyncio
        book, loop = Tokenbook(), asyncio.new_event_loop()
        book.record(USAGE)
        loop.add_signal_handler(signal.SIGTERM, {handler})
        loop.call_soon(terminate)
        loop.run_forever()
    """
    run_script(inbox, script, exit_code)
    assert len(inbox.events) == (2 if exit_code == KILLED else 1)


def test_the_apps_handler_does_not_wait_for_retries(inbox):
    inbox.will(Reply({}, 503))
    script = """
        signal.signal(signal.SIGTERM, lambda *_: print(book.stats.pending))
        book = Tokenbook(exit_timeout=60)
        book.record(USAGE)
        terminate()
    """
    assert (run_script(inbox, script).stdout, len(inbox.events)) == ("1\n", 1)


def test_a_book_made_off_the_main_thread_sends_at_sigterm(inbox):
    script = "threading.Thread(target=lambda: (Tokenbook().record(USAGE), terminate())).start(); time.sleep(60)"
    run_script(inbox, script, KILLED)
    assert len(inbox.events) == 1


def test_a_child_that_is_terminated_as_it_starts_dies(inbox):
    script = """
        Tokenbook().record(USAGE)
        for _ in range(5):
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[2])
            child.start(); child.terminate(); child.join()
            print(child.exitcode)
        terminate()
    """
    assert run_script(inbox, script, KILLED).stdout.split() == [str(KILLED)] * 5
    assert len(inbox.events) == 1


def test_sigterm_under_gevent_loses_nothing(inbox):
    script = "from gevent import get_hub, monkey; monkey.patch_all()" + PRELUDE
    script += "Tokenbook().record(USAGE); get_hub().loop.timer(0.01).start(terminate); time.sleep(60)"
    run_python("-c", script, url=inbox.url, exit_code=KILLED)
    assert len(inbox.events) == 1


def test_an_ignored_sigterm_stays_ignored(inbox):
    run_script(inbox, "signal.signal(signal.SIGTERM, signal.SIG_IGN); Tokenbook().record(USAGE); terminate()")
    assert len(inbox.events) == 1


def test_with_the_server_down_sigterm_still_kills_and_says_what_was_lost():
    with Inbox() as gone:
        pass
    done = run_script(gone, "Tokenbook(exit_timeout=0.1).record(USAGE); terminate()", KILLED)
    assert "Exiting with 1 events" in done.stderr


def test_an_exit_waits_for_as_long_as_the_server_takes_events():
    class SlowInbox(Inbox):
        def answer(self, request):
            time.sleep(0.3)
            return super().answer(request)

    with SlowInbox() as inbox:
        run_script(inbox, "book = Tokenbook(exit_timeout=1.5)\nfor _ in range(3000): book.record(USAGE)")
    assert len(inbox.events) == 3000


@pytest.mark.parametrize("earlier_calls", [0, 1])
def test_a_call_in_a_later_exit_handler_is_sent(earlier_calls, inbox):
    script = "import atexit; atexit.register(lambda: book.record(USAGE))" + PRELUDE
    run_python("-Sc", script + "book = Tokenbook()" + "; book.record(USAGE)" * earlier_calls, url=inbox.url)
    assert len(inbox.events) == earlier_calls + 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_that_terminates_its_workers_loses_nothing(method, inbox, provider):
    provider.will(*[wire.chat() for _ in range(6)])
    script = f"""
        import multiprocessing
        from {APP} import call
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            pool.map(call, range(6))
    """
    run_python("-c", textwrap.dedent(script), url=inbox.url, PROVIDER=provider.url)
    assert statuses(inbox) == ["ok"] * 6


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_dies_of_a_sigterm_that_does_not_interrupt_its_wait(method, inbox, tmp_path):
    """Another thread takes the signal here, which has the effect of one that comes just before the wait."""
    script = """
        def work():
            Tokenbook().record(USAGE)
            threading.Timer(0.1, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
            threading.Event().wait(20)

        if __name__ == "__main__":
            child = multiprocessing.get_context(sys.argv[1]).Process(target=work)
            child.start()
            child.join(15)
            print(child.exitcode)
    """
    (tmp_path / "app.py").write_text(PRELUDE + textwrap.dedent(script))
    done = run_python("-S", tmp_path / "app.py", method, url=inbox.url)
    assert (done.stdout, done.stderr, len(inbox.events)) == (f"{KILLED}\n", "", 1)


SERVERS = {
    "uvicorn": f"uvicorn {APP}:asgi --fd FD --lifespan off",
    "uvicorn with workers": f"uvicorn {APP}:asgi --fd FD --workers 2",
    "gunicorn": f"gunicorn {APP}:wsgi --bind fd://FD --threads 10 --no-control-socket",
    "gunicorn with uvicorn": f"gunicorn {APP}:asgi --bind fd://FD --preload -k uvicorn.workers.UvicornWorker"
    " --no-control-socket",
}


def stop_with_calls_in_flight(command, inbox, provider, answered):
    """Sends SIGTERM while ten requests wait for the provider. Returns the server's exit code and the requests."""
    gate = threading.Event()
    provider.will(*[Reply(wire.chat(), gate=gate) for _ in range(10)])
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(10) as pool:
        arguments = command.replace("FD", str(listener.fileno())).split()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with running_python(
            "-m", *arguments, pass_fds=[listener.fileno()], url=inbox.url, PROVIDER=provider.url
        ) as app:
            served = [pool.submit(requests.get, url, timeout=60, headers={"Connection": "close"}) for _ in range(10)]
            wait_until(lambda: len(provider.requests) == 10)
            app.terminate()
            if answered:
                threading.Timer(0.3, gate.set).start()
            return app.wait(60), served


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_finishes_its_calls_in_flight_and_reports_them(name, inbox, provider):
    exit_code, served = stop_with_calls_in_flight(SERVERS[name], inbox, provider, answered=True)
    assert exit_code == (KILLED if name == "uvicorn" else 0)
    assert [request.result().text for request in served] == ["done"] * 10
    assert statuses(inbox) == ["ok"] * 10


def test_calls_that_uvicorn_gives_up_on_are_incomplete(inbox, provider):
    command = SERVERS["uvicorn"] + " --timeout-graceful-shutdown 0"
    assert stop_with_calls_in_flight(command, inbox, provider, answered=False)[0] == KILLED
    assert statuses(inbox) == ["incomplete"] * 10


def test_celerys_processes_report_when_they_are_replaced_and_when_they_stop(inbox, provider, tmp_path):
    provider.will(*[wire.chat() for _ in range(3)])
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(tmp_path))
    producer = Celery(set_as_current=False, fixups=[], broker="filesystem://", broker_transport_options=folders)
    for _ in range(3):
        producer.send_task("call")
    command = f"celery -A {APP}:celery worker -c 1 --max-tasks-per-child 2 --without-mingle --without-gossip"
    settings = {"PROVIDER": provider.url, "BROKER_FOLDER": str(tmp_path), "DJANGO_SETTINGS_MODULE": ""}
    with running_python("-m", *command.split(), url=inbox.url, **settings) as worker:
        wait_until(lambda: len(provider.requests) == 3)
        worker.terminate()
        assert worker.wait(60) == 0
    assert statuses(inbox) == ["ok"] * 3


@pytest.fixture
def patient_book(inbox, monkeypatch):
    monkeypatch.setattr("tokenbook_client.delivery.sender.INTERVAL", 600)
    return Tokenbook(inbox.url, "key")


def test_asgi_shutdown_completes_only_once_events_are_sent(patient_book, inbox):
    async def app(scope, receive, send):
        patient_book.record(USAGE)
        await send({"type": "lifespan.shutdown.complete"})

    async def send(message):
        heard.append((message["type"], len(inbox.events)))

    heard = []
    asyncio.run(ASGIMiddleware(app)({"type": "lifespan"}, None, send))
    assert heard == [("lifespan.shutdown.complete", 1)]


def test_a_serverless_handler_of_any_kind_sends_before_it_returns(patient_book, inbox):
    @patient_book.flush_after
    def handler(event, context):
        patient_book.record(USAGE)
        return 1 / event

    @patient_book.flush_after
    async def async_handler():
        return handler.__wrapped__(1, None)

    @patient_book.flush_after
    def stream():
        yield handler.__wrapped__(1, None)

    @patient_book.flush_after
    async def async_stream():
        yield handler.__wrapped__(1, None)

    async def read(parts):
        return [part async for part in parts]

    assert (handler(1, None), len(inbox.events)) == (1, 1)
    assert (asyncio.run(async_handler()), len(inbox.events)) == (1, 2)
    assert (list(stream()), len(inbox.events)) == ([1], 3)
    assert (asyncio.run(read(async_stream())), len(inbox.events)) == ([1], 4)
    with pytest.raises(ZeroDivisionError):
        handler(0, None)
    assert len(inbox.events) == 5
    assert list(inspect.signature(handler).parameters) == ["event", "context"]
