"""What every search of text takes for a word that tells nothing, and for a script without spaces."""

import re

COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and any are as at be been between but by can compare could describe did do does explain find for "
        "from give has have how i if in into is it its me my not of on or our please s should summarise summarize tell "
        "than that the their them there these they this to us was we were what when where which who why will with "
        "would write you your",
    )
)
CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
