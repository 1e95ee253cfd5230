"""Parse TOML, YAML, JSON and XML into one kind of tree, whose nodes know their place in the file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from xml.parsers import expat

from cudnn_analyzer.languages import grammars
from cudnn_analyzer.languages.excerpt import Excerpt

if TYPE_CHECKING:
    import tree_sitter


class MalformedError(Exception):
    """A file is not what its name says, as is common with templates."""


@dataclass(eq=False)
class Node:
    """A scalar, a list or a table. An XML element's attributes and elements are both among its children."""

    key: str
    start: int
    """This is where the node's key starts, or its value if it has no key."""
    value: Excerpt | None = None
    children: list["Node"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.value.text if self.value else ""

    def __getitem__(self, key: str) -> "Node":
        """Return a child, or an empty node if there is none with that key."""
        return next((child for child in self.children if child.key == key), Node(key, self.start))

    def add(self, key: str, start: int) -> "Node":
        self.children.append(Node(key, start))
        return self.children[-1]

    def walk(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "Node"]]:
        """Yield each node with the keys that lead to it, in the file's order. A list's item has the key ""."""
        pending = [(path, self)]
        while pending:
            path, node = pending.pop()
            yield path, node
            pending += (((*path, child.key), child) for child in reversed(node.children))


def _string(text: str, syntax: "tree_sitter.Node") -> Excerpt:
    """Return the value of a scalar of JSON or TOML. Their escapes are the same, but for rare ones."""
    written = text[syntax.start_byte : syntax.end_byte]
    quotes = len(match[0]) if (match := re.match(r"\"{3}(?=..)|'{3}(?=..)|[\"']", written, re.DOTALL)) else 0
    value = written[quotes : len(written) - quotes]
    if "\\" in value and written[0] == '"':
        value = re.sub(r'\\(?:["\\/bfnrt]|u[\da-fA-F]{4})', lambda escape: json.loads(f'"{escape[0]}"'), value)
    return Excerpt.decoded(value, text, syntax.start_byte + quotes, syntax.end_byte)


def _descend(text: str, table: Node, key: "tree_sitter.Node", is_new: bool) -> Node:
    """Return the node for a key, which may be dotted. Unless it ``is_new``, an earlier table with that key will do."""
    if key.type == "dotted_key":
        first = key.named_children[0]
        last = key.named_children[-1]
        return _descend(text, _descend(text, table, first, is_new=False), last, is_new)
    name = _string(text, key).text
    earlier = None if is_new else next((child for child in reversed(table.children) if child.key == name), None)
    return earlier or table.add(name, key.start_byte)


def _fill(text: str, node: Node, syntax: "tree_sitter.Node") -> None:
    """Give a node the contents of a value of JSON or TOML. Each ``[[name]]`` becomes a child with that key."""
    parts = [part for part in syntax.named_children if part.type != "comment"]
    if syntax.type == "array":
        for part in parts:
            _fill(text, node.add("", part.start_byte), part)
    elif syntax.type == "pair":
        _fill(text, _descend(text, node, parts[0], is_new=True), parts[-1])
    elif syntax.type in ("table", "table_array_element"):
        table = _descend(text, node, parts[0], is_new=syntax.type != "table")
        for part in parts[1:]:
            _fill(text, table, part)
    elif syntax.type in ("document", "object", "inline_table"):
        for part in parts:
            _fill(text, node, part)
    else:
        node.value = _string(text, syntax)


def _parse_with(grammar: str, text: str) -> Node:
    syntax = grammars.parse(grammar, text)
    if syntax.has_error:
        raise MalformedError
    root = Node("", 0)
    _fill(text, root, syntax)
    return root


def parse_toml(text: str) -> Node:
    return _parse_with("toml", text + "\n")


def parse_json(text: str) -> Node:
    return _parse_with("json", text)


def parse_yaml(text: str) -> Node:
    """Parse YAML. The documents of a file share one root, and an alias adds nothing to what its anchor has."""
    import yaml  # It is slow to import, and many trees have no YAML that mentions cuDNN.

    root = Node("", 0)
    open_nodes: list[tuple[Node, bool]] = []
    node = None  # This is the node whose key has been read, and whose value comes next.
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                open_nodes.pop()
            if not isinstance(event, yaml.NodeEvent) or not event.start_mark or not event.end_mark:
                continue
            start = event.start_mark.index
            end = event.end_mark.index
            if node is None and open_nodes:
                parent, is_table = open_nodes[-1]
                is_key = is_table and isinstance(event, yaml.ScalarEvent)
                node = parent.add(getattr(event, "value", "") if is_key else "", start)
                if is_key:
                    continue
            if isinstance(event, yaml.ScalarEvent):
                (node or root).value = Excerpt.decoded(event.value, text, start, end)
            elif isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((node or root, isinstance(event, yaml.MappingStartEvent)))
            node = None
    except yaml.YAMLError as error:
        raise MalformedError from error
    return root


def parse_xml(text: str) -> Node:
    """Parse XML. Entities that the file declares itself are refused, since they can grow without limit."""
    parser = expat.ParserCreate("us-ascii")
    open_nodes = [Node("", 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        position = parser.CurrentByteIndex
        node = open_nodes[-1].add(tag.rpartition(":")[2], position)
        for name, value in attributes.items():
            position = max(text.find(name, position), position)
            node.add(name, position).value = Excerpt.decoded(value, text, position + len(name), position + 4096)
        open_nodes.append(node)

    def characters(data: str) -> None:
        node = open_nodes[-1]
        if data.strip():
            piece = Excerpt.decoded(data, text, parser.CurrentByteIndex, parser.CurrentByteIndex + len(data)).strip()
            node.value = Excerpt.join([node.value, Excerpt.inserted(" ", piece.start), piece]) if node.value else piece

    def refuse(*_declaration: object) -> None:
        raise MalformedError

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: open_nodes.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(text.encode("ascii"), True)
    except expat.ExpatError as error:
        raise MalformedError from error
    return open_nodes[0]
