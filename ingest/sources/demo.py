"""Two months of believable traffic, with each kind of cache and billing problem, a spike and a bad release in it."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Max

from ingest.calls.event import Event
from ingest.intake import accept
from ingest.models import DailyRollup, Project
from ingest.runtime import jobs
from ingest.runtime.failures import Failure
from ingest.sources.relays import demo as relays

PROJECT = "demo"
DAYS = 61
_BUSY_HOURS = [1, 1, 1, 1, 1, 2, 3, 5, 8, 10, 10, 9, 8, 9, 10, 10, 8, 6, 4, 3, 3, 2, 2, 1]


@dataclass(frozen=True)
class Workload:
    feature: str
    provider: str
    model: str
    sessions: int  # on a weekday
    turns: int
    prompt: int
    pauses: float = 0.01  # the chance that a turn follows a long idle gap
    drift: float = 0  # that its system prompt changed
    scatter: float = 0  # that it lands on an account with nothing cached
    marks: bool = True  # whether cache markers are sent
    strips_streams: bool = False
    bill: tuple[float, float, float, float] | None = None  # the biller's USD per million: input, write, read, output


WORKLOADS = [
    Workload("coding-agent", "anthropic", "claude-sonnet-4-6", 5, 34, 14_000),
    Workload("research", "anthropic", "claude-opus-4-8", 3, 9, 30_000, pauses=0.35),
    Workload("support-chat", "openai", "gpt-5.4", 9, 7, 9_000, drift=0.45),
    Workload(
        "drafting", "pool-relay", "claude-sonnet-4-5", 4, 10, 12_000, scatter=0.55, bill=(3.45, 4.3125, 0.345, 17.25)
    ),
    Workload("translation", "budget-gateway", "gpt-4.1", 6, 6, 6_000, strips_streams=True, bill=(2, 2, 2, 8)),
    Workload("triage", "aws", "us.anthropic.claude-haiku-4-5-20251001-v1:0", 8, 5, 11_000, marks=False),
    Workload("summaries", "google", "gemini-2.5-flash", 45, 1, 8_000),
    Workload("routing", "self-hosted", "intent-classifier-7b", 6, 1, 400),
    Workload("tagging", "anthropic", "claude-haiku-4-5", 12, 1, 9_000),
]
TENANTS = ("acme", "globex", "initech", "umbrella", "hooli")
# Both recur, since a day's traffic depends only on its date, and the last 30 days should always hold one.
SPIKE_EVERY_DAYS = 28
BAD_RELEASE_EVERY_WEEKS = 4
_FIRST_RELEASE = date(2026, 1, 8)  # a Thursday, as every release is
_FIRST_SPIKE = date(2026, 1, 27)  # a Tuesday, between bad releases
_SPIKE = replace(WORKLOADS[1], sessions=36)
_SPIKE_TENANT = "initech"


def project() -> Project:
    """An empty project of that name becomes the demo. One with real requests never does."""
    found, _ = Project.objects.get_or_create(name=PROJECT)
    if not found.generated:
        if DailyRollup.objects.filter(project_id=found.pk).exists():
            raise jobs.JobError(Failure.of("demo_name_taken", project=PROJECT))
        found.generated = True
        found.save(update_fields=["generated"])
    return found


def fill(progress: Callable[[int, int], object] = jobs.progress) -> None:
    """Each day is seeded by its date, so running it again adds only the time since."""
    project_id, now = project().pk, datetime.now(UTC)
    # An earlier version may have filled the days before with other traffic.
    resumed = DailyRollup.objects.filter(project_id=project_id).aggregate(day=Max("day"))["day"] or date.min
    for n in range(DAYS):
        day = now.date() - timedelta(DAYS - 1 - n)
        if day + timedelta(1) < resumed:  # a day's sessions may run past its end
            continue
        events = (event for event in _day(day) if event["timestamp"] <= now.timestamp())
        from_relays = relays.events_of_day(day, now)
        accept.take(project_id, events, lambda fields: Event(**fields))
        accept.take(project_id, from_relays, lambda event: event)
        progress(n + 1, DAYS)


def _day(day: date) -> Iterator[dict[str, Any]]:
    pick = random.Random(day.toordinal())
    midnight = datetime.combine(day, time(), UTC).timestamp()
    week = (day - _FIRST_RELEASE).days // 7
    tags = {"release": f"1.{week}"}
    for work in WORKLOADS:
        if work.feature == "coding-agent" and week % BAD_RELEASE_EVERY_WEEKS == 0:
            work = replace(work, drift=0.4)  # it puts something that changes into its system prompt
        for _ in range(round(work.sessions * pick.uniform(0.7, 1.3) * (0.4 if day.weekday() >= 5 else 1))):
            start = midnight + (pick.choices(range(24), _BUSY_HOURS)[0] + pick.random()) * 3600
            yield from _session(work, start, pick, tags)
    if (day - _FIRST_SPIKE).days % SPIKE_EVERY_DAYS == 0:
        for _ in range(_SPIKE.sessions):
            yield from _session(_SPIKE, midnight + pick.uniform(13, 16) * 3600, pick, tags | {"tenant": _SPIKE_TENANT})


def _session(work: Workload, clock: float, pick: random.Random, tags: dict[str, str]) -> Iterator[dict[str, Any]]:
    session_id = f"{work.feature}-{pick.randbytes(4).hex()}" if work.turns > 1 else None
    user = int(pick.paretovariate(0.6)) % 40
    env = "staging" if pick.random() < 0.1 else "production"
    shared = {
        "provider": work.provider,
        "model": work.model,
        "session_id": session_id,
        "user": f"user-{user:02}",
        "tags": {"feature": work.feature, "env": env, "tenant": TENANTS[user % len(TENANTS)]} | tags,
    }
    prompt, cached, system = int(work.prompt * pick.uniform(0.7, 1.3)), 0, pick.randbytes(4).hex()
    for _ in range(max(round(work.turns * pick.uniform(0.4, 1.6)), 1) if work.turns > 1 else 1):
        paused, drifted, compacted = pick.random() < work.pauses, pick.random() < work.drift, prompt > 70_000
        clock += pick.uniform(400, 2400) if paused else pick.uniform(15, 90)
        system = pick.randbytes(4).hex() if drifted else system
        prompt = work.prompt + 3000 if compacted else prompt + pick.randrange(work.prompt // 30, work.prompt // 5)
        event = shared | {
            "request_id": f"req_{pick.randbytes(10).hex()}",
            "timestamp": round(clock, 3),
            "latency_ms": pick.randrange(900, 12_000),
            "streamed": pick.random() < 0.6,
            "compacted": compacted,
            "fingerprint": {"system": system},
        }
        if pick.random() < 0.004:
            yield event | {"status": "error"}
            continue
        read = 0 if paused or drifted or compacted or pick.random() < work.scatter else cached
        cached = prompt - 4 if work.marks else 0
        yield event | _usage(work, prompt, read, cached - read, pick.randrange(80, 900), bool(event["streamed"]))


def _usage(work: Workload, prompt: int, read: int, write: int, output: int, streamed: bool) -> dict[str, Any]:
    write = write if "claude" in work.model else 0
    plain = prompt - read - write
    usage: dict[str, Any] = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    if work.provider == "aws":
        usage = {
            "inputTokens": plain,
            "cacheReadInputTokens": read,
            "cacheWriteInputTokens": write,
            "outputTokens": output,
        }
    elif work.provider == "google":
        usage = {"promptTokenCount": prompt, "candidatesTokenCount": output, "thoughtsTokenCount": output // 2}
    elif "claude" in work.model:
        usage = {"input_tokens": plain, "cache_creation_input_tokens": write, "cache_read_input_tokens": read}
        usage["output_tokens"] = output
    elif work.turns > 1 and not (work.strips_streams and streamed):
        usage["prompt_tokens_details"] = {"cached_tokens": read}
    if not work.bill:
        return {"usage": usage}
    billed = sum(
        count * Decimal(str(rate)) for count, rate in zip((plain, write, read, output), work.bill, strict=True)
    )
    return {"usage": usage, "billed_cost": Decimal(billed) / 10**6}
