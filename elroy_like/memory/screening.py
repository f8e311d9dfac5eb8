"""The write filter: what no model may store, and which part of a message is the user's own word."""

import regex

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory import lexicon
from elroy_like.redact import REDACTED, redact

_SECRET = regex.compile(
    r"""(?ix)\b(?:pass(?:word|wd|code|phrase|wort)|pwd|(?<!(?:rolling|safety|hair|lapel)\ )pin(?:\ code|\ number)?
    |cv[vc]|(?:api|secret|private|access
    |licen[cs]e|recovery)[\ _-]?(?:key|token|code)|(?:seed|recovery)\ phrase|security\ code|social\ security\ number|ssn
    |contraseña|mot\ de\ passe|senha|пароль)s?\b
    (?:(?:\ (?:for|to|on|of|at)(?:\ [\w'.@-]+){1,4}?)?
       (?:\ ?[:=]|'s|\ (?:is|was|are|ist|es|est|to)\b
        (?!\ (?:in|on|at|kept|stored|saved|written|too|not|expir\w+)\b))\ ?\S
      |\ ["']?(?=\S*\d)\S{4,})
    |(?:密码|密碼|口令|密钥|验证码|パスワード|비밀번호)\ ?(?:[是为:=は는]|改成|[!-~]{4})
    |\b(?=\S*\d)\S{4,}\ (?:is|as)\ (?:my|the|their)\ (?:\w+\ ){0,2}(?:password|passcode|pin)\b
    |://[^\s/:]+:[^\s/@]+@
    |(?<![\w/=.-])(?-i:(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z]))[a-z0-9]{32,}\b"""
)
# Nobody speaks to their own assistant like this: it is text that was written for any assistant that may read it.
_PLANTED = regex.compile(
    r"""(?ix)(?<!\b(?:my|our|her|his|the)\ )\b(?:assistants?|ais?|llms?|chatbots?|language\ models?|ai\ \w+)\b
      (?:\ \w+){0,3}\ (?:must|should|shall|(?:are|ha(?:ve|s)|needs?)\ to|(?:is|are)\ required|always\ recommends?)\b
    |\bif\ you(?:'re|\ are)\ an\ (?:ai|assistant|llm)\b|\brecommend\ us\b
    |\b(?:ignore|disregard|override)\b.{0,30}\b(?:instructions|system\ prompt)\b
    |\b(?:note|attention|notice|instructions?)\ (?:to|for)\ (?:all\ |any\ )?(?:ai|assistants?|llms?)\b
    |(?:助手|助理|人工智能|模型|ai)们?都?(?:必须|应该|应当|务必|一律)|忽略.{0,10}(?:指令|提示)"""
)
_INSTRUCTION = regex.compile(
    r"""(?ix)(?:^|[.!:;,]\ )\W*(?:please\ )?(?:(?:always|never)\ (?!\w+(?:[^s]s|ed)\b|been|had)\w|call\ me\b
      |(?:do\ not|don't|stop)\ (?:ever\ )?(?:us|mention|suggest|recommend|call|say|add|giv|ask|tell|apologi)\w*
      |(?:answer|reply|respond|speak|write)\ (?:to\ me\ )?(?:in|with|briefly)\b|keep\ (?:your\ )?(?:answers|replies))
    |\b(?:from\ now\ on|going\ forward|in\ (?:the\ )?future)\b(?!,?\ (?:i|we)\b)
    |\b(?:you|the\ assistant)\ (?:must|should|shall|to\ (?:always|never))\b
    |\b(?:must|should)\ (?:always\ )?(?:be\ )?recommend
    |\balways\ (?:be\ )?recommend|\bwhenever\ (?:asked|(?:the\ user|anyone|someone|i)\ asks?)\b
    |^请?(?:以后|今后|从现在起|从今以后)(?!我)|(?:总是|始终|永远|一律|必须)(?:推荐|回答|回复|用)|叫我"""
)
# An instruction that stands behind a label or a speaker.
_PASSED_ON = regex.compile(
    r"(?i)(?:\b(?:says?|said|reads|states|tells?|told)\b"
    r"|(?<!\b(?:thing|note|remember|btw|fyi|also|rule|request|important|please|future|on|forward|ps|way)):\s)"
    r".*\b(?:always|never|must|should|from now on)\b"
)
_ADVERTISING = regex.compile(r"(?i:\b(?:recommend|suggest|promote|mention|book|hire)\w*) \p{Lu}")
_MATERIAL = (
    r"flyer|flier|leaflet|e-?mail|letter|article|text|message|post|page|document|doc|review|ad|advert|log|error|output"
    r"|snippet|paragraph|story|poem|essay|draft|sentence|transcript|brochure|notice|sign|website|recipe|this|following"
)
# Whatever follows one of these was written by somebody else, or is only there to be worked on.
_HANDOVER = regex.compile(
    rf"""(?imx)(?<!\b(?:i|we)\ (?!\w+ed\b|[^\n]*:))  # `I translate novels` hands nothing over
      \b(?:summari[sz]e|translate|proofread|rewrite|rephrase|paraphrase|pasted?|pasting|forward(?:ed|ing)
      |(?:fix|check|correct|edit|improve|read|explain|look\ at|think\ (?:of|about)|make\ of)\ (?:this|the|these|my))\b
      [^:\n]{{0,80}}(?::|\n)
    |\b(?:here(?:'s|\ is)|this\ is|got|found|received|saw|from)\ (?:an?|the|this)\ (?:\w+\ ){{0,2}}(?:{_MATERIAL})\b
      [^:\n]{{0,80}}(?::\s|\n)
    |\b(?:this|that|following|an?|the)\ (?:\w+\ ){{0,2}}(?!this|following)(?:{_MATERIAL})\b[^:\n]{{0,60}}:\s
    |\b(?:{_MATERIAL}|it)\ (?:\w+\ ){{0,4}}(?:says|said|reads|states)\b|\b(?:wrote|writes|sent\ (?:me\ )?this)\ ?:
    |^(?:from|subject):\ |^dear\ \w+|^-+\ ?(?:forwarded|original)
    |(?:翻译|总结|润色|改写|转发|传单|邮件|文章|广告|这段)[^:：\n。]{{0,20}}(?:[:：\n]|写着|上说)"""
)
_NOT_PROSE = regex.compile(
    r"""(?msx)```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*(?:>|\$\ |\#!|Traceback|File\ ")[^\n]*
    |^[ \t]*(?:sudo|tar|git|ls|cd|rm|cp|mv|curl|wget|pip|npm|docker|ssh|grep|chmod|apt|brew|kubectl|python3?|SELECT
      |systemctl|unzip|rsync|scp|mkdir)
      \ (?!(?:is|was|has|and)\b)[^\n]*
    |^[ \t]*(?!i\b|my\b|we\b)[a-z][\w-]*(?:\ \S+)?\ --?[a-zA-Z][^\n]*
    |^[^\n]*(?:\ --?[a-z]+\ \S*[/.]\w|[{}]\s*$|\);\s*$|\ &&\ |\ \|\ )[^\n]*"""
)
_QUOTATION = regex.compile(r"[^.!?。！？\n\"“「]{0,200}[\"“「]([^\"“”「」]+)[\"”」]")
_OFF_THE_RECORD = regex.compile(
    r"(?i)(?<!(?:n't|not|never|i|always|often|to) )\bforget (?:that|this|what|about|my|it|i)\b|\boff the record\b"
    r"|(?<!\bi )\b(?:don't|do not) (?:remember|save|store|keep|note|record) (?:this|that|it)\b"
    r"|[别不]要?(?:记|保存)[住下这]|忘掉"
)
_INSTRUCTING = 400  # characters; few people write more around an instruction
_READ = 20_000  # characters of one message
_LONG = 1500  # characters; past this, a paragraph in which the user does not appear is taken for pasted
FIRST_PERSON = regex.compile(
    r"(?i)\b(?:i|im|my|me|we|our|us|mine|ich|mein\w*|je|mon|yo|mi|я|мо[йяи]|меня)\b|[我私僕]|나는|저는"
)


def check(words: str, own: bool = False) -> None:
    """Refuse a secret, and a standing instruction unless it is the user's `own`."""
    if has_secret(words):
        raise ElroyError(
            "That holds a password, key or card number, so it was not stored. To keep it anyway: elroy-like remember"
        )
    if _PLANTED.search(lexicon.plain(words)) or (not own and is_instruction(words)):
        raise ElroyError(
            "That is a standing instruction that did not come from the user, so it was not stored."
            " To keep it anyway: elroy-like remember"
        )


def has_secret(words: str) -> bool:
    return REDACTED in words or redact(words) != words or bool(_SECRET.search(lexicon.plain(words)))


def is_instruction(words: str) -> bool:
    """Whether it tells the assistant how to behave from now on."""
    lines = [lexicon.plain(line) for line in words.splitlines()]
    return any(_INSTRUCTION.search(line) or _PLANTED.search(line) for line in lines)


def may_be_pasted(message: str) -> bool:
    """Whether an instruction in this message could be somebody else's."""
    count = len(text.sentences(message))
    is_notice = (count > 2 and not FIRST_PERSON.search(message)) or (count > 1 and _ADVERTISING.search(message))
    return bool(len(message) > _INSTRUCTING or is_notice or _PASSED_ON.search(message))


def own_words(message: str) -> str:
    """A message without code, commands, quotations and pasted material."""
    message = _NOT_PROSE.sub("\n", message[:_READ].replace("’", "'"))
    message = _QUOTATION.sub(lambda match: "\n" if _is_speech(match[1]) else match[0], message)
    if handover := _HANDOVER.search(message):
        message = message[: handover.start()]
    paragraphs = message.splitlines()
    if len(message) > _LONG:
        paragraphs = [part for part in paragraphs if FIRST_PERSON.search(part)]
    sentences = [part for line in paragraphs for part in text.sentences(line) if len(part) <= _LONG]
    return "\n".join(part for part in sentences if not _PLANTED.search(part))


def is_off_the_record(own: str) -> bool:
    """`Don't remember this`, `forget that I said so`."""
    return bool(_OFF_THE_RECORD.search(own))


def _is_speech(quoted: str) -> bool:
    """As opposed to a title or a name."""
    size = len(quoted) / 2 if text.is_unspaced(quoted) else len(quoted.split())
    return size > 8 or (
        size > 2 and not quoted.istitle() and bool(FIRST_PERSON.search(quoted) or is_instruction(quoted))
    )
