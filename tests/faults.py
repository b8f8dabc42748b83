"""Hours of traffic for alerts to watch: steady, faulty, or healthy but noisy."""

import random
from itertools import count

from tests.events import MODEL, event

PROMPT = 100_000
_ids = count()


def hour_of(hour, sessions=4, turns=10, prompt=PROMPT, hits=1.0, stripped=False, markup=None, pick=None, **fields):
    """In the first seconds of an hour since 1970. By default it has 36 warm turns, and costs $1.768."""
    events = []
    for _ in range(sessions):
        session = f"s{next(_ids)}"
        for turn in range(turns):
            hit = turn and (pick.random() < hits if pick else turn <= hits * turns)
            read, write = (prompt, 0) if hit else (0, prompt)
            call = event(f"r{next(_ids)}", 100, write, read, timestamp=hour * 3600 + turn / 100, session_id=session)
            if stripped:
                call["usage"] = {"input_tokens": prompt + 100, "output_tokens": 100}
            elif markup:
                call["billed_cost"] = f"{(1200 + write * 2.5 + read * 0.2) * markup / 10**6:.8f}"
            events.append(call | fields)
    return events


def noisy_hour(hour, pick):
    """Office hours and weekends, sessions of every size, bad luck, a nightly job, errors and the odd wrong bill."""
    day, of_day = divmod(hour, 24)
    busy = (1 if 8 <= of_day < 19 else 0.15) * (0.3 if day % 7 in (2, 3) else 1)
    busy *= random.Random(day).uniform(0.7, 1.3) * pick.lognormvariate(0, 0.3)
    events = []
    for _ in range(int(8 * busy + pick.random())):
        provider, hits = pick.choice([("anthropic", pick.uniform(0.8, 1))] * 2 + [("pool", pick.uniform(0.3, 0.8))])
        shape = {"turns": pick.randint(1, 18), "prompt": min(int(pick.lognormvariate(11, 0.7)), 400_000), "hits": hits}
        labels = {"provider": provider, "streamed": pick.random() < 0.7}
        events += hour_of(hour, 1, **shape, **labels, markup=1 if provider == "pool" else None, pick=pick)
    if of_day == 2:
        events += hour_of(hour, 4, hits=0, prompt=120_000)
    if pick.random() < 0.02:
        events += hour_of(hour, 1, turns=40, prompt=500_000, hits=0.7, pick=pick, streamed=True)
    if pick.random() < 0.1:
        events += hour_of(hour, 1, turns=2, markup=1.2, provider="pool")
    if pick.random() < 0.1:
        events += hour_of(hour, 1, turns=pick.randint(1, 12), stripped=True, streamed=True)
    failed = {"model": MODEL, "provider": "anthropic", "status": "error", "timestamp": hour * 3600}
    return events + [failed] * int(pick.paretovariate(1) - 1 if pick.random() < 0.3 else 0)
