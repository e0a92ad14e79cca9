"""A run's checks as JUnit XML: one test case for each."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

CHECKS = (
    "temperature",
    "false-stop",
    "frost",
    "cap",
    "energy",
    "core",
    "lost-instance",
    "progress",
    "firmware-reset",
)


def _legal(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "?", text)


def write_junit(summary: dict[str, Any], path: Path, took_s: float) -> None:
    found: dict[str, list[str]] = {check: [] for check in CHECKS}
    for each in summary["violations"]:
        found.setdefault(each["check"], []).append(f"at {each['at_s']:.0f} s: {each['detail']}")
    name = _legal(f"hil.{summary['scenario']}")
    suites = Element("testsuites")
    counts = {"tests": str(len(found)), "failures": str(sum(map(bool, found.values())))}
    suite = SubElement(suites, "testsuite", counts, name=name, time=f"{took_s:.1f}")
    properties = SubElement(suite, "properties")
    facts = {"interpreter": "{name} {version}".format(**summary["interpreter"])}
    for key, value in (facts | {"seed": summary["seed"]}).items():
        SubElement(properties, "property", name=key, value=str(value))
    for check, details in found.items():
        case = SubElement(suite, "testcase", classname=name, name=check)
        if details:
            SubElement(case, "failure", message=_legal(details[0])).text = _legal(
                "\n".join(details)
            )
    ElementTree(suites).write(path, encoding="utf-8", xml_declaration=True)
