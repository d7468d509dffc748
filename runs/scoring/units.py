"""Converting between units: times, sizes, rates, and anything behind an SI prefix."""

from fractions import Fraction

Meanings = dict[str, Fraction]  # for each thing that a unit may measure, how much of it the unit is

_ONE = Fraction(1)
_DECIMAL = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_MULTIPLES = _DECIMAL | _BINARY | _WORDS
_FRACTIONS = {"m": 10**3, "u": 10**6, "n": 10**9, "p": 10**12}
_SI_SYMBOLS = ("m", "g", "J", "W", "Wh", "V", "A", "Hz")
_SECONDS = {
    name: seconds
    for names, seconds in {
        "ps psec picosecond": Fraction(1, 10**12),
        "ns nsec nanosecond nano": Fraction(1, 10**9),
        "us usec microsecond micro": Fraction(1, 10**6),
        "ms msec millisecond milli": Fraction(1, 10**3),
        "s sec second": _ONE,
        "min minute": Fraction(60),
        "h hr hour": Fraction(3600),
        "d day": Fraction(86400),
    }.items()
    for name in names.split()
}
_BYTES = {
    name: Fraction(size)
    for names, size in {
        "b byte": 1,
        "kb kbyte kilobyte": 10**3,
        "mb mbyte megabyte": 10**6,
        "gb gbyte gigabyte": 10**9,
        "tb tbyte terabyte": 10**12,
        "kib kibibyte": 2**10,
        "mib mebibyte": 2**20,
        "gib gibibyte": 2**30,
        "tib tebibyte": 2**40,
    }.items()
    for name in names.split()
}
_BITS = {"bit": 1, "bits": 1, "Kb": 10**3, "Mb": 10**6, "Gb": 10**9, "Tb": 10**12}
_KNOWN = ("<time>", "<size>", "<bits>", "<share>")


def convert(value: float, unit: str, into: str) -> float | None:
    """The value in another unit, or None if the two don't measure the same thing. "" is a plain number."""
    if unit == into:
        return value
    targets = _meanings(into)
    for measures, size in _meanings(unit).items():
        if measures in targets:
            try:
                # From its decimal digits, so that 1.1 s is 1100 ms and not a hair more.
                return float(Fraction(repr(value)) * size / targets[measures])
            except OverflowError:
                return None
    return None


def is_known(unit: str) -> bool:
    """Whether it is a time, a size, a rate or a percentage, and not just a word."""
    return any(known in measures for measures in _meanings(unit) for known in _KNOWN)


def _meanings(unit: str) -> Meanings:
    """A rate is one unit over another. A cost for each operation, such as ns/op, is also a plain time or size."""
    unit = unit.replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u").replace(" per ", "/")
    if unit.endswith(("bps", "Bps")):
        unit = unit[:-3] + ("bit/s" if unit.endswith("bps") else "B/s")
    above, slash, below = unit.partition("/")
    tops = _simple_meanings(above)
    if not slash:
        return tops
    bottoms = _simple_meanings(below)
    rates = {f"{top}/{bottom}": tops[top] / bottoms[bottom] for top in tops for bottom in bottoms}
    if is_known(below):
        return rates
    return rates | {top: size for top, size in tops.items() if top in _KNOWN}


def _simple_meanings(unit: str) -> Meanings:
    """With and without a prefix: `Mops` is a million `ops`, but `Moves` is no million `oves`."""
    meanings = _unprefixed_meanings(unit)
    if unit.lower().removesuffix("s") in _BYTES or unit.lower() in _SECONDS:
        return meanings
    for prefix, multiple in _MULTIPLES.items():
        if unit.startswith(prefix):
            rest = _unprefixed_meanings(unit.removeprefix(prefix).strip())
            meanings = {measures: size * multiple for measures, size in rest.items()} | meanings
    if unit[:1] in _FRACTIONS and unit[1:] in _SI_SYMBOLS:
        meanings[unit[1:].lower()] = _ONE / _FRACTIONS[unit[0]]
    return meanings


def _unprefixed_meanings(unit: str) -> Meanings:
    if unit in _BITS:
        return {"<bits>": Fraction(_BITS[unit])}
    if unit == "m":  # minutes beside a time, and metres beside a length
        return {"<time>": _SECONDS["min"], "m": _ONE}
    if unit in _MULTIPLES:
        return {"": Fraction(_MULTIPLES[unit])}
    if unit in ("%", "percent"):
        return {"<share>": _ONE}
    word = unit.lower()
    singular = word.removesuffix("s")
    for measures, sizes in (("<time>", _SECONDS), ("<size>", _BYTES)):
        if size := sizes.get(word) or sizes.get(singular):
            return {measures: size}
    # Any other word measures only itself, in the singular or the plural: miss and misses, entry and entries.
    stems = [word, singular, word.removesuffix("es")]
    if word.endswith("ies"):
        stems.append(word.removesuffix("ies") + "y")
    return {stem: _ONE for stem in stems if stem or not word}
