"""What one line of a log can say: a failure, progress, a launch or an end.

Patterns see the line in lower case without colour codes. Each has anchors, words of which at least
one is in every line it matches, spelled without spaces, digits, dots or dashes; they let the
scanner pass over nearly every line without running a pattern.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,500}\x07)|\x00+")
# A longer line is a dump of data or settings; its two ends are searched.
MAX_SEARCHED = 4000


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    anchors: tuple[bytes, ...]
    pattern: re.Pattern[str]


def _rule(name: str, anchors: str, pattern: str) -> Rule:
    return Rule(name, tuple(anchors.encode().split()), re.compile(pattern))


_NON_FINITE = r"(?:tensor\(\[?)?[-+]?(?:nan|inf(?:inity)?)(?![\w/-]|\.[^\W0])"
_IS = r"""["']?(?:\s{0,30}[:=]\s{0,30}|\s{1,30}(?:(?:is|was|became|becomes|value is) )?)["']?"""
# Ultralytics prints its losses as bare columns, after the epoch and the GPU memory.
_TABLE_ROW = r"^\s*\d+/\d+\s+[\d.]+g\s"

FAILURES = (
    _rule(
        "oom",
        "memory oom alloc exhausted memlimit 不足 溢出",
        r"out[ _-]of[ _-](?:host |device |gpu )?memory|outofmemory|\bmemoryerror\b|arraymemoryerror"
        r"|oom[ _-]?kill|\boom (?:when|error|detected|occurred|on|at|during)\b|\b(?:cuda|gpu) oom\b"
        r"|resourceexhaustederror|resource.exhausted: (?:out|oom|failed to alloc)|std::bad_alloc"
        r"|(?:cannot|can't|could not|failed to|unable to) allocate (?:memory|[\d.]+ ?[kmgt]?i?b)"
        r"|_status_alloc_failed|cudaerrormemoryallocation|not enough (?:gpu )?memory|term_memlimit"
        r"|exceeded (?:\w+ ){0,2}memory limit|memory limit exceeded|running low on memory"
        r"|killed due to memory pressure|insufficient (?:shared )?memory"
        r"|(?:显存|内存)(?:不足|溢出)",
    ),
    _rule(
        "disk_full",
        "space quota enospc disk filewritefailed 磁盘",
        r"no space left on device|disk quota exceeded|\benospc\b|not enough (?:free )?(?:disk )?"
        r"space|disk (?:is )?full|pytorchstreamwriter failed writing.{0,80}file write failed"
        r"|磁盘(?:空间不足|已满)",
    ),
    _rule(
        "time_limit",
        "timelimit walltime wallclock runlimit deadlineexceeded h_rt maxruntime cputime timeout",
        r"due to time limit|walltime \d+ exceeded limit|term_runlimit|reason:\s*deadlineexceeded"
        r"|(?:job|task) (?:has )?(?:exceeded|reached|hit) .{0,30}"
        r"(?:time ?limit|wall.?(?:time|clock))"
        r"|exceeded hard wallclock|h_rt limit|maxruntimeexceeded|cpu time limit exceeded"
        r"|\bstate\s?[:=]\s?timeout\b",
    ),
    _rule(
        "cancelled",
        "cancel preempt term_owner term_admin evicted revoked spotinstance",
        r"\*\*\* (?:job|step) \S+ (?:on \S+ )?cancelled(?!.*due to time limit)"
        r"|\bjob (?:\S+ )?(?:was |has been |is being )?(?:cancell?ed|preempted|evicted)\b"
        r"(?!.*time limit)|\bstate\s?[:=]\s?(?:cancelled|preempted)|due to preemption"
        r"|term_(?:owner|admin|preempt)|allocation \d+ has been revoked|reason:\s*evicted"
        r"|spot instance (?:interruption|termination)",
    ),
    _rule(
        "interrupted",
        "interrupt sigint ctrl ^c signal",
        r"keyboardinterrupt(?!\w)|(?:received|got|caught) (?:signal:? )?(?:signals\.)?sigint"
        r"|(?:received|got|caught) signal:? 2\b|signal 2 \(sigint\)|interrupted by (?:the )?user"
        r"|(?:training|run) (?:was )?interrupted|ctrl.c (?:detected|pressed|received)|^\^c",
    ),
    _rule(
        "killed",
        "kill sig segmentation coredumped buserror terminated aborted exitedunexpectedly node"
        " illegalinstruction 杀死 段错误",
        r"(?:^|\] ?|\d: |\d{3} )(?:killed|terminated)(?:: \d+)?(?:\s*$|\s{2,}\S)"
        r"|killed by signal"
        r"|\d+ killed (?:\S*python|torchrun|bash|srun|accelerate|deepspeed)"
        r"|(?:process|worker|job|task) (?:\S+ )?(?:was |has been |got )killed"
        r"|(?:died|terminated|exited|killed) (?:with|by|on|due to) (?:signal )?<?(?:signals\.)?"
        r"(?:sig(?!int)[a-z]{3,4}\b|(?<=signal )(?!2\b)\d)|signal \d+ \(sig(?!int)\w+\) received"
        r"|(?:received|got|caught) (?:signal:? )?(?:signals\.)?(?:sig(?:term|kill|hup|segv|bus)\b"
        r"|(?<=signal )(?:1|9|15)\b|(?<=signal: )(?:1|9|15)\b)|segmentation fault|core dumped"
        r"|\bbus error\b|^aborted\s*$|^illegal instruction|\) exited unexpectedly"
        r"|due to node failure|已杀死|段错误",
    ),
    _rule(
        "distributed",
        "nccl dist watchdog gloo rendezvous socket addressalready barrier mpi_abort horovod hccl"
        " tcpstore",
        r"(?:nccl|hccl|rccl) (?:error|communicator was aborted|operations have failed)"
        r"|nccl timeout(?!\s?[:=]?\s*(?:\d|set|is|of|to))"
        r"|nccl(?:unhandledcuda|system|internal|remote)error"
        r"|nccl watchdog.{0,40}(?:terminated|stuck)"
        r"|dist(?:backend|network|store)error|watchdog caught collective operation timeout"
        r"|gloo.{0,120}(?:timed out|connection (?:closed|reset|refused))|rendezvous\w*error"
        r"|(?:client|server) socket has (?:timed out|failed to listen)|: socket timeout"
        r"|error: address already in use|monitoredbarrier.{0,60}(?:failed|timed out)"
        r"|timed out initializing process group|mpi_abort was invoked|horovodinternalerror",
    ),
    _rule(
        "non_finite",
        "nan inf nonfinite notfinite lossscale invalidloss",
        rf"(?<!best)(?<!best[ _])(?<!best[ _]val[ _])(?<!min[ _])(?<!max[ _])"
        rf"loss(?:[_/]\w{{1,30}})?"
        rf"{_IS}{_NON_FINITE}|\b(?:nan|inf|non.?finite|infinite) (?:or \w+ )?(?:values? )?"
        r"(?:(?:detected|found|encountered) )?(?:in (?:the )?)?(?:train(?:ing)? )?loss(?![_:=])"
        r"|loss (?:is|became|was) (?:not finite|non.?finite|infinite)|returned nan values"
        r"|(?<!no )\bnans? (?:was |were )?(?:detected|encountered)|tensor had (?:nan|inf) values"
        r"|minimum loss scale reached|loss scale already at minimum|found nan in local"
        rf"|invalid loss, terminating|{_TABLE_ROW}[\d.\s]{{0,80}}nan\s",
    ),
    _rule(
        "divergence",
        "diverge explod 发散",
        r"(?:training|model|loss|run|optimi[sz]ation) (?:has |have |is )?(?:diverged|diverging)"
        r"|divergence detected|loss (?:has |is )?(?:probably )?explod(?:ed|ing)|(?:训练|损失)发散",
    ),
    _rule(
        "traceback",
        "terminatecalled fatal panicked cudaerror can'topenfile checkfailed",
        r"terminate called (?:after|without)|fatal python error|thread '.{1,60}' panicked at"
        r"|\bcuda error: |python[\d.]*: can't open file|\] check failed: ",
    ),
)

# Trouble that a run normally rides out. It is counted, and is no kind of failure.
NUISANCES = (
    _rule(
        "overflow",
        "overflow",
        r"(?:gradient|grad) overflow|overflow(?:!| detected).{0,60}(?:skip|scale)",
    ),
    _rule(
        "worker_restart",
        "worker",
        r"(?:restart|respawn)\w* (?:\w+ ){0,2}worker|worker.{0,30}restart",
    ),
    _rule("save_retry", "retry", r"(?:sav(?:e|ing)|checkpoint).{0,80}retrying|retrying.{0,30}sav"),
)

_NUMBER = r"[-+]?\.?\d"
MARKS = (
    _rule("header", "traceback", r"traceback \(most recent call last\)"),
    _rule(
        "exception",
        "error exception interrupt systemexit stopiteration",
        r"(?:^|\]:? |\) |\| |\d[:z]? )(?:\w+\.){0,12}"
        r"(?:\w+(?:error|exception)|exception(?=:)|keyboardinterrupt|systemexit|stopiteration)"
        r"(?::(?!:)|\s*$|\()",
    ),
    _rule(
        "aside", "exceptionignored loggingerror atexit", r"exception ignored|logging error|atexit"
    ),
    _rule("retry", "retry skipping", r"\b(?:retrying|will retry|skipping (?:this |the )?batch)"),
    _rule("thread", "exceptioninthread", r"exception in thread"),
    _rule(
        "exit",
        "exit returncode",
        r"(?:(?:exit(?:ed|s|ing)?|finished) with (?:exit |return |error )?(?:code|status)"
        r"|non-zero exit "
        r"(?:status|code)|failed.{0,30}exit ?code|^\W*exit[ _]?(?:code|status))\s*[:=]?\s*-?\d+",
    ),
    _rule(
        "bad_gradient",
        "grad gnorm",
        rf"(?:grad(?:ient)?[ _]?norm|gnorm){_IS}{_NON_FINITE}"
        r"|(?:nan|non.?finite) (?:in )?gradients?",
    ),
    _rule(
        "loss",
        "loss 损失 %|",
        rf"(?:loss(?:[_/](?!scale|weight)\w{{1,30}})?|损失)(?:{_IS}|：){_NUMBER}|{_TABLE_ROW}",
    ),
    _rule(
        "counter",
        "epoch step iter update episode batch 轮",
        r"""(?:(?<![\w-])|global_|total_time|num_)(?:epoch|steps?(?<!\bsteps)|iter(?:ation)?"""
        r"""|updates?|episode|batch)(?: num|\(train\))?["']?\s{0,12}[:=#|]?\s{0,12}[\[("']?\s*\d"""
        r"|第\s*\d+\s*轮",
    ),
    _rule("bar", "%| it/s s/it /step", r"\d%\||\d ?(?:it/s|s/it)\b|\d+/\d+ .{0,80}s/step"),
    _rule(
        "result",
        "acc auc map bleu score reward ppl",
        r"(?:acc(?:uracy)?|auc|map|bleu|score|reward|ppl)\w{0,12}[\"']?\s?[:=]\s*[-+]?\d",
    ),
    _rule(
        "launch",
        "resum restart relaunch start attempt running restor begin 恢复 开始训练",
        r"\bresum(?:ing|ed)\b|\bresume (?:from|training)|\brestart(?:ing|ed)\b(?!.{0,20}worker)"
        r"|\brelaunch|start(?:ing)? training|begin training|training started|\battempt #?\d"
        r"|\* running training|restor(?:ing|ed) (?:\w+ ){0,2}from|恢复训练|开始训练",
    ),
    _rule(
        "finish",
        "done finish complete stop train_runtime 完成 结束",
        r"(?:training|train|run|evaluation|experiment) (?:is |has |was )?(?:successfully )?"
        r"(?:done|finished|completed?)\b|(?:done|finished|completed) training|epochs completed in"
        r"|`trainer\.fit` stopped|early.?stop(?:ping|ped)(?! ?counter|[_=]|['\"]?: (?:t|f|n|\d))"
        r"|train_runtime|(?:^|[\]:-] )(?:all )?(?:done|finished)[.!]*\s*$|训练(?:完成|结束)",
    ),
    _rule(
        "farewell",
        "wandb trainingtime peakmemory final",
        r"wandb: (?:synced|find logs at|run summary)|training time:? \d|^peak memory|^final[ _]",
    ),
)
RULES = (*FAILURES, *NUISANCES, *MARKS)
FAILURE_NAMES = frozenset(rule.name for rule in FAILURES)
_TROUBLE = FAILURE_NAMES | {"header", "exception"}
# `td_error: 0.3` and `MeanAbsoluteError: 0.3` are metrics.
_EXCEPTION_NAME = re.compile(
    r"(?<!_)(?:Error|Exception|Interrupt|Exit|Iteration)\b(?!\W{1,4}(?:tensor\()?\d+\.\d+\b(?!\.))"
)
_CODE = re.compile(
    r"\s*(?:\[rank\d+\]:\s*)?(?:#(?!#)|(?:raise|assert|return|import|def|class) \w|from \S+ import "
    r"|(?:except|if|elif|while|for|with)\b.*:\s*(?:#.*)?$|[\w.]+\((?!pid|\w+\)).*[\"'(,)]\s*$"
    r"|[\w.\[\]]+ [-+*]?= .*[(\"']|file \".*\", line \d|f?\"[^\"]*\"[,)]*\s*$)"
)
_ADVICE = re.compile(
    r"\b(?:avoid|prevent|if|in case|may|might|could|can (?:cause|lead)|risk of|no|without|press"
    r"|check(?:ing)? (?:for|whether)|handler for)\b[^.:;!]{0,70}$"
)
_SETTING = re.compile(r"""\w*["']?\s*[:=]\s*(?:true|false|none|null|0)\b(?![.\w])""")
_TEXT_SAMPLE = re.compile(
    r"""\b(?:prompt|question|answer|response|completion|generated|prediction|hypothesis|reference"""
    r"""|sample|text|content)(?:[ _]\w+)?["']?\s?:"""
)
_WARNING = re.compile(r"warn|(?:^|[\[:] ?)[wi]\d* |ignor")
_COPING = re.compile(
    r"\bskip|\b(?:re)?trying|\bretry|\brecover|falling back|reducing|not a failure"
)
_FINAL = frozenset({"interrupted", "cancelled", "time_limit"})
_NOT_PROGRESS = re.compile(r"^wandb:|namespace\(|\bsav(?:e|ed|ing)\b(?!.*loss)|warning|\bresum")
_HELD_OUT = re.compile(r"(?<![a-z])(?:e?val|test|sanity|predict)")


def clean(raw: bytes) -> str:
    return ANSI.sub("", raw.decode(errors="replace")).rstrip()


def searched(line: str) -> str:
    half = MAX_SEARCHED // 2
    return (line if len(line) <= MAX_SEARCHED else f"{line[:half]} {line[-half:]}").lower()


def classify(line: str, rules: Iterable[Rule]) -> frozenset[str]:
    """The names of those rules that a line meets, and `training` or `handled` where they apply."""
    low = searched(line)
    matches = {rule.name: match for rule in rules if (match := rule.pattern.search(low))}
    if not matches or (_CODE.match(low) and not matches.keys() & {"exception", "header", "bar"}):
        return frozenset()
    tags = {name for name, match in matches.items() if _is_meant(name, match, low)}
    if "exception" in tags and not _EXCEPTION_NAME.search(line[:MAX_SEARCHED]):
        tags.remove("exception")
    if tags & _TROUBLE:
        tags -= {"loss", "counter", "result", "finish", "launch"}
        start = min(matches[name].start() for name in tags & _TROUBLE)
        # Advice in an exception's own message does not show that anything caught it.
        is_coping = _COPING.search(low[:start] if "exception" in tags else low)
        if (is_coping or _WARNING.search(low[:start][-200:])) and not tags & _FINAL:
            tags.add("handled")
    elif _NOT_PROGRESS.search(low):
        tags -= {"loss", "counter", "result"}
    starts = [matches[name].start() for name in tags & {"loss", "counter"}]
    if starts and not _HELD_OUT.search(low, 0, min(starts) + 1):
        tags.add("training")
    return frozenset(tags)


def _is_meant(name: str, match: re.Match[str], low: str) -> bool:
    """False for advice about a failure, a setting named after one, or a model's own words."""
    if name not in FAILURE_NAMES and name not in ("header", "exception", "finish"):
        return True
    before = low[: match.start()]
    if name == "non_finite" and re.search(r"(?:best|min|lowest)[ _]?\w*[ _/]?$", before[-30:]):
        return False
    is_setting = _SETTING.match(low, match.end())
    return not (is_setting or _ADVICE.search(before[-90:]) or _TEXT_SAMPLE.search(before))
