"""A snippet's words, in English and in Chinese."""

from dashboard.words.relay_findings import MULTIPLIER_ROSE, UNRECORDED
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
    f"ask {causes.BELOW_TERMS}": (
        "This request was billed {billed}, less than the {expected} that we expect; could you confirm its rates?",
        "该请求实收 {billed}，低于应收 {expected}，请确认所用单价，谢谢。",
    ),
    f"ask {causes.ABOVE_LIST}": (
        "Why was this request billed {billed} rather than {expected}, at rates above the model's list price?",
        "该请求应收 {expected}，实收 {billed}，请问模型单价为何高于官方价格？",
    ),
    f"ask {causes.OTHER_MULTIPLIER}": (
        "Why was this request billed {billed} rather than {expected}, at another multiplier than the agreed one?",
        "该请求应收 {expected}，实收 {billed}，请问所用倍率为何与约定不符？",
    ),
    f"ask {causes.HIGHER_COUNTS}": (
        "Why was this request billed {billed} rather than {expected}, for more tokens than its response reported?",
        "该请求应收 {expected}，实收 {billed}，请问计费 token 数为何多于响应返回的用量？",
    ),
    f"ask {causes.FAILED_CALL}": (
        "Why was this request billed {billed}, when it failed?",
        "该请求已失败，请问为何仍扣费 {billed}？",
    ),
    f"ask {causes.CHARGED_TWICE}": (
        "Why was this request billed more than once, {billed} in all rather than {expected}?",
        "该请求应收 {expected}，但被多次扣费，合计 {billed}，请问原因是什么？",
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
_RELAY_WORDS = {
    "quota": ("{amount} quota", "{amount} 额度"),
    "unit": ("Unit", "额度换算"),
    "relay": ("At the price per call in your log on {day}", "按贵站 {day} 日志中的按次价格计算"),
    "times": (" times the multiplier of {multiplier} in your log", "，再乘以日志中的倍率 {multiplier}"),
    "real_difference": ("What the difference cost us", "差额折合实付"),
    "in log": ("In your log", "贵站日志记录"),
    "logged": ("Time", "时间"),
    "tokens": ("Tokens", "token 数"),
    "ratios": ("Ratios", "倍率"),
    "multiplier": ("Terms", "计费规则"),
    "multiplier log": ("list price × {multiplier}, as your log states", "官方价格 × {multiplier}（日志中的倍率）"),
    "multiplier operator": ("list price × {multiplier}, as agreed", "官方价格 × {multiplier}（约定倍率）"),
    "multiplier inferred": (
        "list price × {multiplier}, which we inferred from the charges",
        "官方价格 × {multiplier}（根据扣费记录推算）",
    ),
    "ask audit": (
        "In {month} we were charged {amount} more than we expect from your terms. Could you check the points below, "
        "and refund what was charged in error?",
        "{month} 的扣费比按贵站计费规则计算的金额多出 {amount}。请核对以下各项，并退还多扣的部分，谢谢。",
    ),
    "ask audit unrecorded": (
        "Your log for {month} has charges that we have no record of. Could you tell us where these calls came from?",
        "贵站 {month} 的日志中有我方没有记录的扣费，请告知这些请求的来源，谢谢。",
    ),
    "cases": ("From your log", "日志记录"),
    "largest cases": ("The {listed} largest, from your log", "日志中金额最大的 {listed} 条"),
    "first case": ("The first of these, worked out. ", "以第一条为例，"),
    "reported": ("The response reported: {counts}", "响应返回的用量：{counts}"),
    "against": ("expected {amount}", "应收 {amount}"),
    "added": ("of which the rise added {amount}", "其中因上调多扣 {amount}"),
    f"found {causes.AS_UNCACHED}": ("Cache reads were charged as plain input", "缓存读取按普通输入计费"),
    f"found {causes.OTHER_LIFETIME}": ("Cache writes were charged at a longer lifetime", "缓存写入按更长的有效期计费"),
    f"found {causes.OTHER_TIER}": ("Calls were charged in a dearer tier", "按更高的价格档位计费"),
    f"found {causes.ABOVE_LIST}": ("The model's rates are above its list price", "模型单价高于官方价格"),
    f"found {causes.OTHER_MULTIPLIER}": ("The multiplier is above the agreed one", "倍率高于约定"),
    f"found {causes.HIGHER_COUNTS}": (
        "More tokens were charged than the responses reported",
        "计费 token 数多于响应返回的用量",
    ),
    f"found {causes.FAILED_CALL}": ("Failed calls were charged", "失败的请求被扣费"),
    f"found {causes.CHARGED_TWICE}": ("Calls were charged more than once", "同一请求被多次扣费"),
    f"found {causes.OTHER}": ("The charges are above what the stated terms give", "扣费高于按计费规则计算的金额"),
    f"found {MULTIPLIER_ROSE}": (
        "The multiplier rose from {before} to {after} on {day}",
        "倍率于 {day} 由 {before} 上调至 {after}",
    ),
    f"found {UNRECORDED}": (
        "We have no record of these calls. Where did they come from?",
        "我方没有这些请求的记录，请告知其来源",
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
    "character": "语音字符数",
    "page": "文档页数",
}
_WORDS |= _RELAY_WORDS
_WORDS |= {f"item {name}": (item.label, _CHINESE_ITEMS.get(name, item.label)) for name, item in ITEMS.items()}
WORDS = {language: {key: texts[n] for key, texts in _WORDS.items()} for n, language in enumerate(LANGUAGES)}
