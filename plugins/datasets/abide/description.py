"""The release's pipelines, strategies and atlases, in the words of a methods section."""

_SENTENCES = {
    "pipeline": "The scans were preprocessed by the {} pipeline.",
    "strategy": "Preprocessing included {}.",
    "atlas": "The regions were those of the {} atlas.",
}
_WORDS = {
    "cpac": "C-PAC",
    "ccs": "CCS",
    "dparsf": "DPARSF",
    "niak": "NIAK",
    "filt_global": "band-pass filtering and global signal regression",
    "filt_noglobal": "band-pass filtering, and no global signal regression",
    "nofilt_global": "global signal regression, and no band-pass filtering",
    "nofilt_noglobal": "neither band-pass filtering nor global signal regression",
    "aal": "Automated Anatomical Labeling",
    "cc200": "Craddock 200",
    "cc400": "Craddock 400",
    "dosenbach160": "Dosenbach 160",
    "ez": "Eickhoff-Zilles",
    "ho": "Harvard-Oxford",
    "tt": "Talairach and Tournoux",
}


def describe_choice(option: str, value: str) -> str:
    return _SENTENCES[option].format(_WORDS.get(value, value))
