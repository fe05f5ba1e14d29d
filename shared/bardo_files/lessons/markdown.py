"""One lesson as a Markdown page: its fields in YAML front matter, and its text below."""

import re
from typing import Any

import yaml

from bardo.words import inert
from bardo_contracts.errors import Refused
from bardo_files.lessons.fields import KNOWN, NESTED, Row, field_name

MAX_FRONT_MATTER_CHARS = 400_000
_MAX_DEPTH = 16

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_FENCED = re.compile(r"(`{3,})text\n(.*)\n\1", re.DOTALL)
_MARKUP = re.compile(r"[<>\[\]*_`&#\\|~]")


class _Loader(yaml.SafeLoader):
    """Refuses aliases and deep nesting, with which a small page could expand to fill the memory."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent) or self.depth > _MAX_DEPTH:
            problem = f"aliases, and nesting deeper than {_MAX_DEPTH} levels, are not allowed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


# A date stays as it was written, whether it is a claim's value or the lesson's own date.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def has_front_matter(text: str) -> bool:
    return bool(_OPENING.match(text))


def row(file: str, text: str) -> Row:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        raise Refused(f"{file}, line 1: a lesson starts with front matter, between two lines of ---")
    first_line = opening[0].count("\n") + 1
    matter = text[opening.end() : closing.start()]
    if len(matter) > MAX_FRONT_MATTER_CHARS:
        raise Refused(f"{file}: the front matter is over the limit of {MAX_FRONT_MATTER_CHARS:,} characters")
    try:
        found = _fields(matter)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        line = first_line + (mark.line if mark else 0)
        raise Refused(f"{file}, line {line}: the front matter cannot be read: {problem}") from None
    fields = [(name, value) for name, value, _ in found]
    lines = {field_name(name): first_line + line for name, _, line in found}
    if body := text[closing.end() :].strip():
        fenced = _FENCED.fullmatch(body)
        fields.append(("content", fenced[2] if fenced and fenced[1] not in fenced[2] else body))
        lines["content"] = first_line + matter.count("\n") + 1
    return Row(file, first_line - 1, fields, lines)


def _fields(matter: str) -> list[tuple[str, Any, int]]:
    loader = _Loader(matter)
    root = loader.get_single_node()
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("write one `name: value` on each line")

    def value(name: str, node: yaml.Node) -> Any:
        if name not in KNOWN or node.tag.endswith(":null"):
            return None
        # YAML would read the domain `no` as false, and the tag `1.10` as 1.1.
        if isinstance(node, yaml.ScalarNode) and node.tag.startswith("tag:yaml.org,2002:"):
            return node.value
        if name not in NESTED and isinstance(node, yaml.SequenceNode):
            return [value(name, item) for item in node.value]
        return loader.construct_object(node, deep=True)

    return [(str(key.value), value(field_name(str(key.value)), node), key.start_mark.line) for key, node in root.value]


def page(fields: dict[str, Any]) -> str:
    fields = dict(fields)
    content, body = fields["content"], ""
    visible = content.replace("\n", "").replace("\t", "")
    # Text that a file would not keep, or that a terminal would act on, stays in YAML, which escapes it.
    exact = inert(visible) == visible and "\ufeff" not in content and content == content.strip()
    if exact:
        body = fields.pop("content")
        if _MARKUP.search(body):
            # In a fence, a viewer shows `<script>` and does not run it.
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
            body = f"{fence}text\n{body}\n{fence}"
    matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=120)
    if not matter.replace("\n", "").isprintable():
        matter = yaml.safe_dump(fields, sort_keys=False, width=120)
    return f"---\n{matter}---\n" + (f"\n{body}\n" if body else "")
