"""Recognizing the names of languages: `hi`, `hin`, `hin_Deva` and `Hindi` all mean the same."""

import functools
import re
from collections.abc import Collection, Iterable
from string import ascii_lowercase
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
_SCRIPT_NAMES = {
    "Arab": "Arabic", "Beng": "Bengali", "Cyrl": "Cyrillic", "Deva": "Devanagari",
    "Hans": "Simplified", "Hant": "Traditional", "Latn": "Latin", "Tfng": "Tifinagh",
}  # fmt: skip
# Languages with two common scripts. Their display names include the script.
_TWO_SCRIPTS = {"ace", "bjn", "cmn", "kas", "knc", "min", "srp", "taq", "zho"}
# Languages with one usual script, and another that is also widely used.
_SECOND_SCRIPT = {
    "azj", "bos", "crh", "kaz", "kmr", "mni", "pan", "shi", "snd", "tat", "uig", "uzn",
}  # fmt: skip
# The display name includes the script for these combinations too.
_RARER_SCRIPT = {"arb_Latn", "ben_Latn", "hin_Latn", "tam_Latn", "tel_Latn", "urd_Latn", "uzn_Cyrl"}
_UNSPACED_SCRIPTS = {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_CODE_SHAPE = re.compile(
    r"[a-z]{2}|[a-z]{2,3}[-_ ](?:[a-z]{2}|[a-z]{4})(?:[-_]\w+)?", re.IGNORECASE
)
_ENGLISH_WORDS = {"as", "my", "no", "or", "to"}  # not read as codes inside a longer name
_CODE_BY_NAME = {name.lower(): code for code, name in _NAMES.items()}
_SCRIPT_CODES = {name.lower(): code for code, name in _SCRIPT_NAMES.items()} | {
    "simpl": "Hans",  # FLORES-101's
    "trad": "Hant",
    "kore": "Hang",
}
# Codes that data sets group into languages differently from langcodes.
_CODE_OVERRIDES = {
    "prs": "prs", "twi": "twi", "tw": "twi", "pbt": "ps", "quy": "qu", "nor": "nb", "no": "nb",
}  # fmt: skip


class Language(NamedTuple):
    code: str  # canonical: a macrolanguage and its main member have the same code
    script: str | None  # the one in the name, or else the usual one, if that is known
    stated: bool  # the name includes the script
    variety: str  # the rest of the name: a region, or anything after the script

    def matches(self, other: "Language") -> bool:
        scripts = {self.script, other.script} - {None}
        return self.code == other.code and len(scripts) <= 1


@functools.lru_cache(maxsize=4096)
def language_of(name: str) -> Language | None:
    """The language that a name means, or None.

    Nearly any three letters are the code of a language (`url`, `doc`, `src`). Such a code therefore
    counts only if it is well known or is followed by a script. Only a script or a region may follow
    a code, so `my_corpus` is not Burmese.
    """
    import langcodes

    code, *subtags = _split_name(name)
    if not re.fullmatch("[a-z]{2,3}", code) or not langcodes.tag_is_valid(code):
        return None
    script = _script_code(subtags[0]) if subtags else None
    has_region = len(subtags) == 1 and re.fullmatch(r"[a-z]{2}|\d{3}", subtags[0]) is not None
    tag = f"{code}-{subtags[0]}" if has_region else code
    if (subtags and not script and not has_region) or not langcodes.tag_is_valid(tag):
        return None
    parsed = langcodes.Language.get(tag)
    is_well_known = code in _NAMES or len(parsed.language or "") == 2
    if not script and not is_well_known:
        return None
    canonical = _CODE_OVERRIDES.get(code) or str(parsed.prefer_macrolanguage().language)
    if script:
        return Language(canonical, script, stated=True, variety="_".join(subtags[1:]))
    likely = parsed.maximize()
    # For a language that it knows nothing about, langcodes falls back on US English.
    is_fallback = likely.territory == "US" and not has_region and parsed.language != "en"
    if not is_fallback:
        script = _SCRIPT_CODES.get(str(likely.script).lower(), likely.script)
    return Language(canonical, script, stated=False, variety="_".join(subtags))


def _split_name(name: str) -> list[str]:
    """A name's parts in lower case. An English name such as `Serbian (Latin)` becomes a code."""
    name = name.strip().lower()
    if match := re.fullmatch(r"(.+?)(?: \((\w+)\))?", name, re.DOTALL):
        english_name, qualifier = match.groups()
        if code := _CODE_BY_NAME.get(english_name.replace("_", " ")):
            return [code, qualifier] if qualifier else [code]
    return re.split(r"[-_ ]", name)


def _script_code(word: str) -> str | None:
    import langcodes

    if word in _SCRIPT_CODES:
        return _SCRIPT_CODES[word]
    is_code = re.fullmatch("[a-z]{4}", word) and langcodes.tag_is_valid(f"und-{word}")
    return word.title() if is_code else None


def find_language(name: str, among: Collection[str]) -> str | None:
    """Find `name` among some names, or else the only one of them that means the same language.

    The same variety is preferred, then a name with no variety. None if the choice is ambiguous.
    """
    if name in among:
        return name
    wanted = language_of(name)
    if not wanted:
        return None
    varieties = {}
    for candidate in among:
        language = language_of(candidate)
        if language and language.matches(wanted):
            varieties[candidate] = language.variety
    same_variety = [other for other, variety in varieties.items() if variety == wanted.variety]
    no_variety = [other for other, variety in varieties.items() if not variety]
    best = same_variety or no_variety or list(varieties)
    return best[0] if len(best) == 1 else None


def match_sources(sources: Iterable[str], languages: Collection[str]) -> dict[str, str]:
    """Map each source that is in one of the languages to that language's name in `languages`."""
    matches = {source: find_language(source, languages) for source in sources}
    return {source: language for source, language in matches.items() if language}


def doubtful_sources(sources: Iterable[str], languages: Collection[str]) -> dict[str, str]:
    """Sources such as `eng_wiki`, whose names suggest one of the languages but are ambiguous."""
    doubtful: dict[str, str] = {}
    for source in sources:
        if find_language(source, languages):
            continue
        suggested = _suggested_language(source)
        if not suggested:
            continue
        for name in languages:
            language = language_of(name)
            if not language or language.code != suggested.code:
                continue
            if language.matches(suggested) or not suggested.stated:
                doubtful.setdefault(source, name)
    return doubtful


def _suggested_language(name: str) -> Language | None:
    """The language of the longest prefix or suffix of a name that means one."""
    parts = re.split(r"[-_ .]", name)
    for size in range(len(parts), 0, -1):
        for affix in ("_".join(parts[:size]), "_".join(parts[-size:])):
            if affix.lower() not in _ENGLISH_WORDS and (language := language_of(affix)):
                return language
    return None


@functools.cache
def _display_codes() -> dict[str, str]:
    """Map the canonical code of each language in `_NAMES` to its key there."""
    languages = {code: language_of(code) for code in _NAMES}
    return {language.code: code for code, language in languages.items() if language}


def language_name(name: str) -> str:
    """The English name, with the script if the language has two. An unknown name is unchanged."""
    language = language_of(name)
    if not language:
        return name
    written_code = re.split("[-_ ]", name.lower())[0]
    code = written_code if written_code in _NAMES else _display_codes().get(language.code)
    if not code:
        return name
    details = []
    script = language.script if language.stated else None
    if script and (code in _TWO_SCRIPTS or f"{code}_{script}" in _RARER_SCRIPT):
        details.append(_SCRIPT_NAMES.get(script, script))
    if language.variety:
        # With no script before it, the variety is a region, which is written in capitals.
        details.append(language.variety if language.stated else language.variety.upper())
    return f"{_NAMES[code]} ({', '.join(details)})" if details else _NAMES[code]


@functools.cache
def common_names() -> dict[str, Language]:
    """The well-known languages, under each of their English names and codes."""
    import langcodes

    two_letters = [first + second for first in ascii_lowercase for second in ascii_lowercase]
    names = [*_NAMES, *_NAMES.values()]
    for code in filter(langcodes.tag_is_valid, two_letters):
        parsed = langcodes.Language.get(code)
        names += [code, parsed.to_alpha3(), parsed.to_alpha3("B")]
    return {name: language for name in names if (language := language_of(name))}


def has_two_scripts(language: Language) -> bool:
    """Whether a language is widely written in another script than its usual one."""
    return _display_codes().get(language.code) in _TWO_SCRIPTS | _SECOND_SCRIPT


def has_spaces(name: str) -> bool:
    """Whether the script of the language that a name means puts spaces between words."""
    language = language_of(name)
    scripts = {language.script} if language else set(re.split("[-_]", name)[1:])
    return _UNSPACED_SCRIPTS.isdisjoint(scripts)


def looks_like_language(name: str) -> bool:
    """Whether a column's name means a language, or at least has the form of a code."""
    return bool(_CODE_SHAPE.fullmatch(name) or language_of(name))
