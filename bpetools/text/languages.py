"""English names for codes such as hin_Deva: an ISO 639-3 language and an ISO 15924 script."""

import re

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
_RARER_SCRIPT = {"arb_Latn", "ben_Latn", "hin_Latn", "tam_Latn", "tel_Latn", "urd_Latn", "uzn_Cyrl"}
_UNSPACED = {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_CODE = re.compile(r"[a-z]{2}|[a-z]{2,3}[-_ ](?:[a-z]{2}|[a-z]{4})(?:[-_]\w+)?", re.IGNORECASE)


def language_name(code: str) -> str:
    """The English name, with the script where a language has two; else the code itself."""
    language, _, script = code.partition("_")
    if language not in _NAMES or not re.fullmatch("(?:[A-Z][a-z]{3})?", script):
        return code
    if script and (language in _TWO_SCRIPTS or code in _RARER_SCRIPT):
        return f"{_NAMES[language]} ({_SCRIPTS.get(script, script)})"
    return _NAMES[language]


def has_spaces(code: str) -> bool:
    """Whether the code's script puts spaces between words."""
    return _UNSPACED.isdisjoint(re.split("[-_]", code)[1:])


def looks_like_language(name: str) -> bool:
    """Whether a column's name has the form of a language's code, or is its English name."""
    return bool(_CODE.fullmatch(name)) or name.lower() in _NAMES or name.title() in _NAMES.values()
