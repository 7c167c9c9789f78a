"""Finds the commands on a page of the manual, and says how a test is to treat each."""

import re
import textwrap

FENCED = re.compile(r"^ *(?:```|~~~)(\w*)[^\n]*\n(.*?)^ *(?:```|~~~) *$", re.S | re.M)
SHELLS = {"sh", "bash", "shell", "console", "zsh", "fish"}
PROGRAM = r"(?:[\w.~$/-]*/)?isopleth(?= +[\w-]| *$)"
PREFIX = r"(?:\w+=\S+ +)*(?:(?:mpirun|mpiexec|srun|time|taskset|env|nohup) .*?)?"

# All that a test does not run: installs, builds and what they make, benchmarks, and the tests.
TOO_LONG = re.compile(
    r"(\w+=\S+ +)*(sudo |python3 )?(\./)?"
    r"((quickstart|cmake|cpack|ctest|git|pip|apt|spack|conda|micromamba|rattler-build)\b"
    r"|(own|tests|build/tests|packaging|\.ci)/)")
# These make the files that a later command reads.
PREPARES = re.compile(r"(mkdir|cp|cat|head|echo|printf) ")
CHECKOUT_FILE = re.compile(
    r"(?<![\w/.-])(?:\./)?(quickstart|(?:tests|packaging|examples|sweeps|\.ci)/[\w./-]*)")
PLACEHOLDER = re.compile(r" (\[?[A-Z]{2,}\]?|name=value\S*|\.\.\.)( |$)")


def code_lines(page):
    """Each line of fenced or indented code, with whether its block is marked as shell."""
    indented = re.findall(r"\n\n((?: {4}.*\n)+)", FENCED.sub("", page))
    for language, block in [*FENCED.findall(page), *(("", block) for block in indented)]:
        for line in block.replace("\\\n", " ").splitlines():
            yield line.strip().removeprefix("$ "), language in SHELLS


def starts_isopleth(line, is_shell):
    """In shell it may stand anywhere. Elsewhere, as in printed output, it must lead the line."""
    if is_shell:
        return re.search(rf"(^|[ |;&(]){PROGRAM}", re.sub(r"(^| )#.*", "", line))
    return re.match(rf"{PREFIX}{PROGRAM} +[a-z-]", line)


def is_synopsis(line, is_shell):
    return not is_shell and PLACEHOLDER.search(line)


def without_cluster(line):
    line = re.sub(r"isopleth +submit(?!.*--dry-run)", "isopleth submit --dry-run", line)
    return re.sub(rf"^srun .*?(?={PROGRAM})", "", line)


def commands_to_run(page):
    return [without_cluster(line) for line, is_shell in code_lines(page)
            if not TOO_LONG.match(line) and not is_synopsis(line, is_shell)
            and (starts_isopleth(line, is_shell) or is_shell and PREPARES.match(line))]


def files_of_commands_not_run(page):
    return [name for line, is_shell in code_lines(page) if is_shell and TOO_LONG.match(line)
            for name in CHECKOUT_FILE.findall(line)]


def commands_mentioned(page):
    """The subcommand and options of each synopsis, and of each command inside a sentence."""
    spans = re.findall(r"`([^`]+)`", FENCED.sub("", page))
    synopses = [line for line, is_shell in code_lines(page) if is_synopsis(line, is_shell)]
    found = (re.match(rf"{PROGRAM} ([a-z]+(?: [a-z]+\b(?!=))?)(.*)", " ".join(text.split()))
             for text in spans + synopses)
    return [(one[1], re.findall(r" \[?(--[a-z-]+)", one[2].split(" -- ")[0]))
            for one in found if one]


def files_shown(page):
    """A block whose first line is a comment with a file's name stands for that file."""
    blocks = [textwrap.dedent(block) for _, block in FENCED.findall(page)]
    return {name[1]: block for block in blocks if (name := re.match(r"# ([\w-]+\.\w+)\n", block))}
