"""The thirty parts of the Quran, as the Madina mushaf marks them."""

from bisect import bisect_right

from awrad.quran.lexicon import Ref

_STARTS = (
    "1:1 2:142 2:253 3:93 4:24 4:148 5:82 6:111 7:88 8:41 9:93 11:6 12:53 15:1 17:1 "
    "18:75 21:1 23:1 25:21 27:56 29:46 33:31 36:28 39:32 41:47 46:1 51:31 58:1 67:1 78:1"
)
STARTS = [Ref(*map(int, start.split(":"))) for start in _STARTS.split()]


def juz_of(verse: Ref) -> int:
    return bisect_right(STARTS, verse)
