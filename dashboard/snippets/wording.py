"""A snippet's words, in English and in Chinese."""

from pricing import causes
from pricing.items import ITEMS

LANGUAGES = {"en": "English", "zh": "中文"}

_WORDS = {
    "title": ("Billing question", "账单咨询"),
    "colon": (": ", "："),
    "request": ("Request {number}", "请求 {number}"),
    "request_id": ("Request ID", "请求 ID"),
    "response_id": ("Response ID", "响应 ID"),
    "upstream_request_id": ("Upstream request ID", "上游请求 ID"),
    "timestamp": ("Time (UTC)", "时间（UTC）"),
    "provider": ("Provider", "服务商"),
    "model": ("Model", "模型"),
    "status": ("Status", "状态"),
    "ok": ("ok", "成功"),
    "error": ("error", "失败"),
    "incomplete": ("incomplete", "未完成"),
    "usage": ("Usage, as the API returned it", "API 返回的原始用量"),
    "catalog": ("At the list prices of {day}", "按 {day} 的公开价格计算"),
    "operator": ("At the prices that we have on file for {day}", "按我方记录的 {day} 价格计算"),
    "discount": (" less the agreed discount of {percent}%", "，再按约定优惠 {percent}%"),
    "markup": (" plus the agreed markup of {percent}%", "，再按约定加价 {percent}%"),
    "list_rate": (" (list price {rate})", "（公开价格 {rate}）"),
    "tier": (", {tier} tier", "，{tier} 档位"),
    "above": (", for input above {tokens} tokens", "，输入超过 {tokens} 个 token 的长上下文价格"),
    "url": ("Price list", "价格来源"),
    "assumed": (" (rate assumed)", "（单价为推算值）"),
    "fee_left_out": (" plus a tool fee that the response does not show", "，另有响应中未显示的工具费用"),
    "expected": ("Expected", "应收"),
    "billed": ("Billed", "实收"),
    "difference": ("Difference", "差额"),
    "unknown": ("unknown", "未知"),
    "requests": ("Requests", "请求总数"),
    "unpriced_requests": ("Requests that we could not price", "无法计价的请求数"),
    "cost": ("Expected for all that we could price", "全部可计价请求的应收合计"),
    "compared_requests": ("Requests with both a charge and a price, summed below", "可对账的请求数（合计如下）"),
    "capped": (
        "The newest {listed} of the {requests} requests follow. The figures above cover all of them.",
        "以下仅列出 {requests} 个请求中最新的 {listed} 个，以上合计涵盖全部请求。",
    ),
    "ask": (
        "Could you confirm what this request was charged, and at which rates?",
        "请确认该请求的实际扣费金额及所用单价，谢谢。",
    ),
    f"ask {causes.AGREES}": (
        "This request was billed {billed}, within 1% of the {expected} that we expect; could you confirm its rates?",
        "该请求实收 {billed}，与应收 {expected} 相差不超过 1%，请确认所用单价，谢谢。",
    ),
    f"ask {causes.AS_UNCACHED}": (
        "Why was this request billed {billed} rather than {expected}, as if its cached tokens were plain input?",
        "该请求应收 {expected}，实收 {billed}，请问缓存 token 是否被按普通输入计费了？",
    ),
    f"ask {causes.OTHER_LIFETIME}": (
        "Why was this request billed {billed} rather than {expected}, as if its cache write had another lifetime?",
        "该请求应收 {expected}，实收 {billed}，请问缓存写入是否被按另一种有效期的单价计费了？",
    ),
    f"ask {causes.OTHER_TIER}": (
        "Why was this request billed {billed} rather than {expected}, as if it ran in another price tier?",
        "该请求应收 {expected}，实收 {billed}，请问是否被按其他价格档位计费了？",
    ),
    f"ask {causes.OTHER}": (
        "Why was this request billed {billed}, when its usage comes to {expected} at the rates below?",
        "该请求按下列单价应收 {expected}，实收 {billed}，请问差额的原因是什么？",
    ),
    f"ask {causes.UNPRICED}": (
        "Could you show how the {billed} billed for this request was worked out?",
        "该请求实收 {billed}，请提供具体的计费明细，谢谢。",
    ),
    "ask many": (
        "Could you confirm what these {requests} requests were charged, and at which rates?",
        "请确认这 {requests} 个请求的实际扣费金额及所用单价，谢谢。",
    ),
    "ask many differing": (
        "Why was {billed} billed for {compared} of our requests, when their usage comes to {expected}?",
        "我方 {compared} 个请求按用量应收 {expected}，实收 {billed}，请问差额的原因是什么？",
    ),
}
_CHINESE_ITEMS = {
    "uncached_input": "未缓存输入",
    "input_audio": "音频输入",
    "input_image": "图像输入",
    "input_video": "视频输入",
    "cache_read": "缓存读取",
    "cache_read_audio": "缓存读取（音频）",
    "cache_read_image": "缓存读取（图像）",
    "cache_read_explicit": "缓存读取（显式）",
    "cache_write": "缓存写入",
    "cache_write_1h": "缓存写入（1 小时）",
    "cache_write_12h": "缓存写入（12 小时）",
    "output": "输出",
    "reasoning": "推理",
    "output_audio": "音频输出",
    "output_image": "图像输出",
    "output_video": "视频输出",
    "request": "按次费用",
    "request_low": "按次费用（低搜索上下文）",
    "request_medium": "按次费用（中搜索上下文）",
    "request_high": "按次费用（高搜索上下文）",
    "maps_search": "地图检索",
    "web_search": "网页搜索",
    "web_search_preview": "网页搜索（预览版工具）",
    "file_search": "文件搜索",
    "x_search": "X 搜索",
    "attachment_search": "附件搜索",
    "code_execution": "代码执行",
    "search_unit": "重排序搜索单元",
    "citation": "引用 token",
    "image_tool_input": "图像工具输入 token",
    "image_tool_output": "图像工具输出 token",
    "image_tool_call": "图像工具调用",
    "audio_seconds": "音频秒数",
    "page": "文档页数",
}
_WORDS |= {f"item {name}": (item.label, _CHINESE_ITEMS.get(name, item.label)) for name, item in ITEMS.items()}
WORDS = {language: {key: texts[n] for key, texts in _WORDS.items()} for n, language in enumerate(LANGUAGES)}
