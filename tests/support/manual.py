"""Prints the commands in the manual, so that tests run them as they are written.

    manual.py PAGE.md             the headings that have commands under them
    manual.py PAGE.md HEADING     those commands, as a script
    manual.py PAGE.1...           the examples of man pages
"""
import re
import sys
from pathlib import Path

TOOLS = [path.name for path in (Path(__file__).parents[2] / "cmd").iterdir()]
COMMAND = re.compile(rf"({'|'.join(TOOLS)}|go tool|make|scripts/\S+) +\S")


def markdown(text):
    """Commands by heading: indented lines, and code in a table's last cell or in prose that runs a tool."""
    sections, heading = {}, ""
    for line in text.splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif line.startswith("    "):
            sections.setdefault(heading, []).append(line[4:])
        else:
            in_table = line.startswith("|")
            for code in re.findall(r"`([^`]+)`", re.split(r"(?<!\\)\|", line)[-2] if in_table else line):
                # In prose, a tool with an option is a mention; a pipeline is a command.
                if COMMAND.match(code) and (in_table or "|" in code):
                    sections.setdefault(heading, []).append(code.replace("\\|", "|"))
    return sections


def man_page(text):
    examples = re.search(r"^\.Sh EXAMPLES\n(.*?)(?=^\.Sh |\Z)", text, re.M | re.S)
    blocks = re.findall(r"^\.Dl (.*?)$|^\.Bd -literal.*?\n(.*?)^\.Ed$", examples[1] if examples else "", re.M | re.S)
    script = "\n".join(line or block for line, block in blocks)
    return script.replace("\\(dq", '"').replace("\\&", "").replace("\\e", "\\")


if __name__ == "__main__":
    page = Path(sys.argv[1])
    if page.suffix != ".md":
        print("\n".join(man_page(Path(name).read_text()) for name in sys.argv[1:]))
    else:
        found = markdown(page.read_text())
        print("\n".join(found[sys.argv[2]] if sys.argv[2:] else found))
