"""Which language a name means: `hi`, `hin`, `hin_Deva`, `HIN-DEVA` and `Hindi` are one."""

import functools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

_NAMES = {
    "ace": "Acehnese", "afr": "Afrikaans", "aka": "Akan", "als": "Tosk Albanian", "amh": "Amharic",
    "arb": "Arabic", "ary": "Moroccan Arabic", "arz": "Egyptian Arabic", "asm": "Assamese",
    "ast": "Asturian", "awa": "Awadhi", "ayr": "Aymara", "azb": "South Azerbaijani",
    "azj": "Azerbaijani", "bak": "Bashkir", "bam": "Bambara", "ban": "Balinese",
    "bel": "Belarusian", "bem": "Bemba", "ben": "Bengali", "bho": "Bhojpuri", "bjn": "Banjar",
    "bod": "Tibetan", "bos": "Bosnian", "bug": "Buginese", "bul": "Bulgarian", "cat": "Catalan",
    "ceb": "Cebuano", "ces": "Czech", "ckb": "Central Kurdish", "cmn": "Mandarin",
    "crh": "Crimean Tatar", "cym": "Welsh", "dan": "Danish", "deu": "German", "div": "Dhivehi",
    "dyu": "Dyula", "dzo": "Dzongkha", "ell": "Greek", "eng": "English", "epo": "Esperanto",
    "est": "Estonian", "eus": "Basque", "ewe": "Ewe", "fao": "Faroese", "fas": "Persian",
    "fij": "Fijian", "fil": "Filipino", "fin": "Finnish", "fon": "Fon", "fra": "French",
    "fuc": "Pulaar", "fur": "Friulian", "fuv": "Nigerian Fulfulde", "gaz": "Oromo",
    "gla": "Scottish Gaelic", "gle": "Irish", "glg": "Galician", "grn": "Guarani",
    "guj": "Gujarati", "hat": "Haitian Creole", "hau": "Hausa", "heb": "Hebrew", "hin": "Hindi",
    "hmn": "Hmong", "hrv": "Croatian", "hun": "Hungarian", "hye": "Armenian", "ibo": "Igbo",
    "ilo": "Ilocano", "ind": "Indonesian", "isl": "Icelandic", "ita": "Italian", "jav": "Javanese",
    "jpn": "Japanese", "kab": "Kabyle", "kan": "Kannada", "kas": "Kashmiri", "kat": "Georgian",
    "kaz": "Kazakh", "kbp": "Kabiyè", "kea": "Kabuverdianu", "khk": "Mongolian", "khm": "Khmer",
    "kik": "Kikuyu", "kin": "Kinyarwanda", "kir": "Kyrgyz", "kmr": "Northern Kurdish",
    "knc": "Kanuri", "kor": "Korean", "lao": "Lao", "lij": "Ligurian", "lin": "Lingala",
    "lit": "Lithuanian", "ltz": "Luxembourgish", "lua": "Luba-Kasai", "lug": "Ganda", "luo": "Luo",
    "lus": "Mizo", "lvs": "Latvian", "mag": "Magahi", "mai": "Maithili", "mal": "Malayalam",
    "mar": "Marathi", "mey": "Hassaniya Arabic", "min": "Minangkabau", "mkd": "Macedonian",
    "mlt": "Maltese", "mni": "Meitei", "mri": "Māori", "mya": "Burmese", "nde": "Northern Ndebele",
    "nld": "Dutch", "nno": "Norwegian Nynorsk", "nob": "Norwegian Bokmål", "npi": "Nepali",
    "nso": "Northern Sotho", "nya": "Chichewa", "oci": "Occitan", "ory": "Odia", "pan": "Punjabi",
    "pap": "Papiamento", "pbt": "Pashto", "pes": "Persian", "plt": "Malagasy", "pol": "Polish",
    "por": "Portuguese", "prs": "Dari", "quy": "Ayacucho Quechua", "ron": "Romanian",
    "run": "Rundi", "rus": "Russian", "sag": "Sango", "san": "Sanskrit", "sat": "Santali",
    "scn": "Sicilian", "shi": "Tachelhit", "shn": "Shan", "sin": "Sinhala", "slk": "Slovak",
    "slv": "Slovenian", "smo": "Samoan", "sna": "Shona", "snd": "Sindhi", "som": "Somali",
    "sot": "Southern Sotho", "spa": "Spanish", "srd": "Sardinian", "srp": "Serbian",
    "ssw": "Swati", "sun": "Sundanese", "swe": "Swedish", "swh": "Swahili", "tah": "Tahitian",
    "tam": "Tamil", "taq": "Tamasheq", "tat": "Tatar", "tel": "Telugu", "tgk": "Tajik",
    "tgl": "Tagalog", "tha": "Thai", "tir": "Tigrinya", "ton": "Tongan", "tpi": "Tok Pisin",
    "tsn": "Tswana", "tso": "Tsonga", "tuk": "Turkmen", "tur": "Turkish", "twi": "Twi",
    "uig": "Uyghur", "ukr": "Ukrainian", "urd": "Urdu", "uzn": "Uzbek", "vec": "Venetian",
    "ven": "Venda", "vie": "Vietnamese", "war": "Waray", "wol": "Wolof", "xho": "Xhosa",
    "ydd": "Yiddish", "yor": "Yoruba", "yue": "Cantonese", "zho": "Chinese", "zsm": "Malay",
    "zul": "Zulu",
}  # fmt: skip
_SCRIPTS = {
    "Arab": "Arabic", "Beng": "Bengali", "Cyrl": "Cyrillic", "Deva": "Devanagari",
    "Hans": "Simplified", "Hant": "Traditional", "Latn": "Latin", "Tfng": "Tifinagh",
}  # fmt: skip
_TWO_SCRIPTS = {"ace", "bjn", "cmn", "kas", "knc", "min", "srp", "taq", "zho"}
_SECOND_SCRIPT = {
    "azj", "bos", "crh", "kaz", "kmr", "mni", "pan", "shi", "snd", "tat", "uig", "uzn",
}  # fmt: skip
_RARER_SCRIPT = {"arb_Latn", "ben_Latn", "hin_Latn", "tam_Latn", "tel_Latn", "urd_Latn", "uzn_Cyrl"}
_UNSPACED = {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_CODE = re.compile(r"[a-z]{2}|[a-z]{2,3}[-_ ](?:[a-z]{2}|[a-z]{4})(?:[-_]\w+)?", re.IGNORECASE)
_WORDS = {"as", "my", "no", "or", "to"}  # in a longer name, likelier English than codes
_CODES = {name.lower(): code for code, name in _NAMES.items()}
_SCRIPT_NAMES = {name.lower(): code for code, name in _SCRIPTS.items()} | {
    "simpl": "Hans",  # FLORES-101's
    "trad": "Hant",
    "kore": "Hang",
}
# Where data sets draw the line between languages otherwise than langcodes does.
_IDENTITIES = {
    "prs": "prs", "twi": "twi", "tw": "twi", "pbt": "ps", "quy": "qu", "nor": "nb", "no": "nb",
}  # fmt: skip


class Language(NamedTuple):
    code: str  # one for all the codes of a language, and for a macrolanguage and its main member
    script: str | None  # as the name has it, or else the usual one, if that is known
    stated: bool  # the name has the script
    variety: str  # the rest of the name: a region, or anything after the script

    def matches(self, other: "Language") -> bool:
        scripts = {self.script, other.script} - {None}
        return self.code == other.code and len(scripts) <= 1


@functools.lru_cache(maxsize=4096)
def language_of(name: str) -> Language | None:
    """The language that a name means, or None.

    Nearly any three letters are some language's code (`url`, `doc`, `src`), so such a code counts
    only if it is well known or has a script after it. Nor is `my_corpus` Burmese.
    """
    import langcodes

    written = re.fullmatch(r"(.+?)(?: \((\w+)\))?", name.strip().lower(), re.DOTALL)
    if written and (english := _CODES.get(written[1].replace("_", " "))):
        first, *rest = filter(None, (english, written[2]))
    else:
        first, *rest = re.split(r"[-_ ]", name.strip().lower())
    if not re.fullmatch("[a-z]{2,3}", first) or not langcodes.tag_is_valid(first):
        return None
    script = _script_named(rest[0]) if rest else None
    region = rest[0] if len(rest) == 1 and re.fullmatch(r"[a-z]{2}|\d{3}", rest[0]) else None
    tag = f"{first}-{region}" if region else first
    if (rest and not script and not region) or not langcodes.tag_is_valid(tag):
        return None
    known = langcodes.Language.get(tag)
    if not (script or first in _NAMES or len(known.language or "") == 2):
        return None
    likely = known.maximize()
    guessed = likely.territory == "US" and not region and known.language != "en"  # its fallback
    usual = None if guessed else _SCRIPT_NAMES.get(str(likely.script).lower(), likely.script)
    code = _IDENTITIES.get(first) or str(known.prefer_macrolanguage().language)
    return Language(code, script or usual, bool(script), "_".join(rest[bool(script) :]))


def _script_named(word: str) -> str | None:
    import langcodes

    if word in _SCRIPT_NAMES:
        return _SCRIPT_NAMES[word]
    is_code = re.fullmatch("[a-z]{4}", word) and langcodes.tag_is_valid(f"und-{word}")
    return word.title() if is_code else None


def find_language(name: str, among: Collection[str]) -> str | None:
    """The one of some names that is `name`, or else the only one that means the same language."""
    if name in among:
        return name
    if not (wanted := language_of(name)):
        return None
    alike = {one: found for one in among if (found := language_of(one)) and found.matches(wanted)}
    for chosen in (
        [one for one, found in alike.items() if found.variety == wanted.variety],
        [one for one, found in alike.items() if not found.variety],
        list(alike),
    ):
        if chosen:
            return chosen[0] if len(chosen) == 1 else None
    return None


def match_sources(sources: Iterable[str], languages: Collection[str]) -> dict[str, str]:
    """For each source that is in one of the languages, that language's name among them."""
    found = {source: find_language(source, languages) for source in sources}
    return {source: language for source, language in found.items() if language}


def doubtful_sources(sources: Iterable[str], languages: Collection[str]) -> dict[str, str]:
    """Sources such as `eng_wiki`, whose names suggest one of the languages but do not mean it."""
    doubtful: dict[str, str] = {}
    for source in sources:
        if find_language(source, languages) or not (hint := _hinted(source)):
            continue
        for name in languages:
            language = language_of(name)
            if (
                language
                and language.code == hint.code
                and (language.matches(hint) or not hint.stated)
            ):
                doubtful.setdefault(source, name)
    return doubtful


def _hinted(name: str) -> Language | None:
    """The language that the longest start or end of a name means."""
    parts = re.split(r"[-_ .]", name)
    ends = (end for size in range(len(parts), 0, -1) for end in (parts[:size], parts[-size:]))
    hints = ("_".join(end) for end in ends)
    return next(filter(None, (language_of(h) for h in hints if h.lower() not in _WORDS)), None)


@functools.cache
def _display_codes() -> dict[str, str]:
    """For each language that has an English name here, its key in `_NAMES`."""
    languages = {code: language_of(code) for code in _NAMES}
    return {found.code: code for code, found in languages.items() if found}


def language_name(name: str) -> str:
    """The English name, with the script where a language has two; else the name itself."""
    if not (language := language_of(name)):
        return name
    first = re.split("[-_ ]", name.lower())[0]
    if not (code := first if first in _NAMES else _display_codes().get(language.code)):
        return name
    script = language.script if language.stated else None
    named = script and (code in _TWO_SCRIPTS or f"{code}_{script}" in _RARER_SCRIPT)
    variety = language.variety if language.stated else language.variety.upper()
    details = list(filter(None, [named and _SCRIPTS.get(str(script), script), variety]))
    return _NAMES[code] + (f" ({', '.join(map(str, details))})" if details else "")


def has_two_scripts(language: Language) -> bool:
    """Whether a language is widely written in another script than its usual one."""
    return _display_codes().get(language.code) in _TWO_SCRIPTS | _SECOND_SCRIPT


def has_spaces(name: str) -> bool:
    """Whether the script of the language that a name means puts spaces between words."""
    language = language_of(name)
    scripts = {language.script} if language else set(re.split("[-_]", name)[1:])
    return _UNSPACED.isdisjoint(scripts)


def looks_like_language(name: str) -> bool:
    """Whether a column's name means a language, or at least has the form of a code."""
    return bool(_CODE.fullmatch(name) or language_of(name))
