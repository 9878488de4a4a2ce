"""Assembling the text that goes before an agent's prompt, within a budget of tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field

from emotrace.schemas.checking import clip
from emotrace.schemas.fences import FENCE_RULE, data_line, fenced
from emotrace.schemas.stored.edits import Block
from emotrace.scoring.text.tokens import count_tokens

TURNS = 20

_SHORTEST_CLIP = 120
# No one entry may take more of the budget than this, or a long turn would crowd out all else.
_ENTRY_SHARE = 0.25
_LAST_TURNS = 2
_LAYOUT = ("system", "persona", "user", "memories", "turns", "pad", "state")
_INSTRUCTIONS = ("system", "persona")


class _Entry(Struct):
    section: str
    text: str
    about: dict[str, Any] = field(default_factory=dict)
    id: str = ""

    def line(self, most: int) -> str:
        text = clip(self.text, most)
        return text if self.section in _INSTRUCTIONS else data_line(**self.about, text=text or None)


def build_context(
    budget: int,
    blocks: Mapping[Block, str],
    now: Mapping[str, Any],
    turns: Sequence[dict[str, Any]],
    hits: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    """`turns` and `hits` are memories as the API shows them: oldest first, and best first."""
    # Each section's lines, by the ids of their memories.
    sections: dict[str, dict[str, str]] = {name: {} for name in _LAYOUT}
    left_out, left = dict.fromkeys(_LAYOUT, 0), budget
    for entry in _by_priority(blocks, now, turns, hits):
        if entry.id in sections["turns"]:
            continue
        lines, is_data = sections[entry.section], entry.section not in _INSTRUCTIONS
        framing = "" if lines else fenced(entry.section, []) + "\n\n" if is_data else "\n"
        if is_data and not any(sections[name] for name in _LAYOUT if name not in _INSTRUCTIONS):
            framing += f"{FENCE_RULE}\n\n"
        # A turn that was recalled too is shown once, among the turns if they reach back to it.
        recalled = sections["memories"].get(entry.id, "")
        room = left + count_tokens(recalled) - count_tokens(framing) - 1
        line = _fitted(entry, room, max(100, int(budget * _ENTRY_SHARE)) if is_data else room)
        # Turns are kept without gaps, so none goes in once a later one has been left out.
        if line is None or (entry.section == "turns" and left_out["turns"]):
            left_out[entry.section] += 1
            continue
        sections["memories"].pop(entry.id, None)
        lines[entry.id] = line
        left = room - count_tokens(line)
    kept = {name: list(lines.values()) for name, lines in sections.items()}
    kept["turns"].reverse()
    data = [fenced(name, kept[name]) for name in _LAYOUT if kept[name] and name not in _INSTRUCTIONS]
    text = "\n\n".join([*kept["system"], *kept["persona"], *([FENCE_RULE, *data] if data else ())])
    return {
        "text": text,
        "tokens": count_tokens(text),
        "memories": list(sections["memories"]),
        "left_out": {name: count for name, count in left_out.items() if count},
    }


def sure_turns(
    budget: int, blocks: Mapping[Block, str], now: Mapping[str, Any], turns: Sequence[dict[str, Any]]
) -> tuple[str, ...]:
    """The ids of the turns that need no recalling: the last two, and those that fit in half the budget."""
    missing = build_context(budget // 2, blocks, now, turns, [])["left_out"].get("turns", 0)
    return tuple(turn["id"] for turn in turns[-max(len(turns) - missing, _LAST_TURNS) :])


def _by_priority(
    blocks: Mapping[Block, str],
    now: Mapping[str, Any],
    turns: Sequence[dict[str, Any]],
    hits: Sequence[dict[str, Any]],
) -> list[_Entry]:
    """Blocks, the state and the last turns come first. Then memories and earlier turns take it in turn."""
    written = {name: [_Entry(name, text)] if text else [] for name, text in blocks.items()}
    about = {"state": now["state"], "stuck": now["stuck"]}
    state = [_Entry("state", now["advice"], about)] if now["state"] or now["stuck"] or now["advice"] else []
    said = [
        _Entry("turns", turn["text"], {"by": _author(turn), **_ended(turn)}, turn["id"])
        for turn in reversed(turns)
    ]
    recalled = [
        _Entry(
            "memories", hit["text"], {"date": hit["time"][:10], "by": _author(hit), **_ended(hit)}, hit["id"]
        )
        for hit in hits
    ]
    rest = sorted([*enumerate(recalled), *enumerate(said[_LAST_TURNS:])], key=lambda pair: pair[0])
    first = [*written["system"], *written["persona"], *written["user"], *state, *said[:_LAST_TURNS]]
    return first + written["pad"] + [entry for _, entry in rest]


def _ended(memory: dict[str, Any]) -> dict[str, str]:
    until = memory.get("valid_until")
    return {"superseded_on" if memory["superseded_by"] else "valid_until": until[:10]} if until else {}


def _author(memory: dict[str, Any]) -> str:
    return str(memory["speaker"] or memory["role"] or memory["kind"])


def _fitted(entry: _Entry, room: int, share: int) -> str | None:
    """The entry's line, with the middle of its text cut out if need be.

    It may pass its share where it can be cut no shorter, as in scripts that take many tokens to a character.
    """
    wanted = min(room, share)
    most = min(len(entry.text), max(_SHORTEST_CLIP, 6 * wanted))
    while (tokens := count_tokens(line := entry.line(most))) > wanted and most > _SHORTEST_CLIP:
        most = max(most * 9 // 10, _SHORTEST_CLIP)
    return line if tokens <= room else None
