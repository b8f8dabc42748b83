"""An app that calls a model through each framework, and prints what went wrong. Each call is tagged with its way.

It has a process of its own because the frameworks are slow to import and change global state.
"""

import asyncio
import gc
import inspect
import json
import os
import sys
import traceback
from functools import partial

import tokenbook_client

URL = os.environ["PROVIDER"]
GPT, CLAUDE, ASK = "gpt-4o-mini", "claude-sonnet-4-6", "The password is swordfish."
os.environ |= {
    "OPENAI_API_KEY": "none",
    "OPENAI_BASE_URL": f"{URL}/v1",
    "OPENAI_API_BASE": f"{URL}/v1",
    "ANTHROPIC_API_KEY": "none",
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_BASE": URL,
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it reads .env files
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "HF_HUB_OFFLINE": "1",
}
problems = []


def stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        problems.append(f"looked up {arguments[0]}")
        raise OSError("this app has no network")


def langchain():
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    models = {
        "openai": ChatOpenAI(model=GPT),
        "responses": ChatOpenAI(model=GPT, use_responses_api=True),
        "anthropic": ChatAnthropic(model=CLAUDE),
    }
    for name, model in models.items():
        for method in ("invoke", "ainvoke", "stream", "astream"):
            yield f"{name} {method}", partial(getattr(model, method), ASK)


def langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    model = ChatOpenAI(model=GPT)

    def graph_of(name, node):
        return StateGraph(MessagesState).add_node(name, node).add_edge(START, name).compile()

    def answer(state):
        return {"messages": [model.invoke(state["messages"])]}

    async def answer_later(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    def in_named_session(*run):
        with book.session("mine"):
            return graph.invoke(*run)

    graph, async_graph = graph_of("agent", answer), graph_of("agent", answer_later)
    run = ({"messages": [ASK]}, {"configurable": {"thread_id": 42}})
    yield "invoke", partial(graph.invoke, *run)
    yield "ainvoke", partial(async_graph.ainvoke, *run)
    yield "stream", partial(graph.stream, *run, stream_mode="messages")
    yield "astream", partial(async_graph.astream, *run, stream_mode="messages")
    yield "subgraph", partial(graph_of("researcher", graph).invoke, *run)
    yield "named session", partial(in_named_session, *run)


def litellm():
    import litellm
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    assert AsyncHTTPHandler._should_use_aiohttp_transport()

    for provider, model in (("openai", GPT), ("anthropic", CLAUDE)):
        for function in (litellm.completion, litellm.acompletion):
            call = partial(function, model=f"{provider}/{model}", messages=[{"role": "user", "content": ASK}])
            yield f"{provider} {function.__name__}", call
            yield f"{provider} {function.__name__} stream", partial(call, stream=True)
    yield "responses", partial(litellm.aresponses, model=f"openai/{GPT}", input=ASK)


def pydantic_ai():
    from pydantic_ai import Agent

    async def stream(agent):
        async with agent.run_stream(ASK) as result:
            return await result.get_output()

    for model in (f"openai-chat:{GPT}", f"openai-responses:{GPT}", f"anthropic:{CLAUDE}"):
        name = model.partition(":")[0]
        yield f"{name} run_sync", partial(Agent(model).run_sync, ASK)
        yield f"{name} run", partial(Agent(model).run, ASK)
        yield f"{name} stream", partial(stream, Agent(model))


def openai_agents():
    from agents import Agent, Runner

    async def stream():
        return Runner.run_streamed(agent, ASK).stream_events()

    agent = Agent(name="helper", model=GPT)
    yield "run_sync", partial(Runner.run_sync, agent, ASK)
    yield "run", partial(Runner.run, agent, ASK)
    yield "stream", stream


def llama_index():
    from llama_index.core.llms import ChatMessage
    from llama_index.llms.openai import OpenAI, OpenAIResponses

    for name, model in {"openai": OpenAI(model=GPT), "responses": OpenAIResponses(model=GPT)}.items():
        for method in ("chat", "achat", "stream_chat", "astream_chat"):
            yield f"{name} {method}", partial(getattr(model, method), [ChatMessage(content=ASK)])


def tracked_langchain():
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    tokenbook_client.uninstrument()
    # Models with the same settings share an HTTP client, so each of these gets a timeout of its own.
    models = {
        "openai": book.track(ChatOpenAI(model=GPT, timeout=21)),
        "with tools": book.track(ChatOpenAI(model=GPT, timeout=22).bind_tools([{"name": "f", "parameters": {}}])),
        "anthropic": book.track(ChatAnthropic(model=CLAUDE, timeout=23)),
    }
    for name, model in models.items():
        for method in ("invoke", "ainvoke", "stream", "astream"):
            yield f"{name} {method}", partial(getattr(model, method), ASK)


async def read_async(result):
    if inspect.isawaitable(result):
        result = await result
    if hasattr(result, "__anext__"):
        async for _ in result:
            pass


def read(result):
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        loop.run_until_complete(read_async(result))
    elif hasattr(result, "__next__"):
        list(result)


gc.disable()  # it would walk the frameworks again and again as they load
sys.addaudithook(stay_on_loopback)
book = tokenbook_client.instrument()  # before any HTTP library is imported
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
ways = []
for framework in (langchain, langgraph, litellm, pydantic_ai, openai_agents, llama_index, tracked_langchain):
    for name, call in framework():
        ways.append(f"{framework.__name__} {name}")
        try:
            with book.session(tags={"way": ways[-1]}):
                read(call())
        except Exception:
            problems.append(f"{ways[-1]}: {traceback.format_exc(limit=-3)}")
print(json.dumps({"ways": ways, "problems": problems}))
gc.freeze()  # and once more at exit
