"""Describes the device to Home Assistant, by its MQTT discovery."""

import json
import re
from collections.abc import Iterable
from typing import Any

VERSE = (
    "{% set p = value_json %}{% if p.surah %}{{ p.surah }}:{{ p.ayah }}"
    "{{ '' if p.state == 'following' else ' (idle)' }}{% else %}{{ p.state }}{% endif %}"
)
# Home Assistant passes over an event whose template gives nothing.
TARGET = "{% if value_json.type == 'target' %}{{ dict(value_json, event_type='target') | tojson }}{% endif %}"


def discovery(name: str, prefix: str, phrases: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each entity's topic, and what to retain there."""
    node = f"awrad_{_plain(name)}"

    def entity(kind: str, id: str, title: str, topic: str, template: str, **more: object) -> dict[str, dict[str, Any]]:
        return {
            f"homeassistant/{kind}/{node}/{id}/config": {
                "name": title,
                "unique_id": f"{node}.{id}",
                "state_topic": prefix + topic,
                "value_template": template,
                "availability_topic": prefix + "status",
                "device": {"identifiers": [node], "name": f"Awrad {name}", "model": "Awrad"},
                **more,
            }
        }

    entities = {
        **entity("sensor", "verse", "Verse", "position", VERSE, icon="mdi:book-open-page-variant"),
        **entity("event", "target", "Target", "event", TARGET, event_types=["target"]),
        **entity(
            "switch",
            "pause",
            "Pause",
            "health",
            "{{ 'ON' if value_json.microphone == 'paused' else 'OFF' }}",
            command_topic=prefix + "command",
            payload_on=json.dumps({"command": "pause"}),
            payload_off=json.dumps({"command": "resume"}),
            state_on="ON",
            state_off="OFF",
            icon="mdi:microphone-off",
        ),
    }
    for phrase in phrases:
        today = f"{{{{ value_json.today.get({json.dumps(phrase, ensure_ascii=False)}, 0) }}}}"
        # Not `total_increasing`, which would take a withdrawn count for a reset and add the day again.
        entities |= entity("sensor", f"count_{_plain(phrase)}", phrase, "counts", today, state_class="measurement")
    return entities


def _plain(name: str) -> str:
    """Discovery allows only these characters in an id. Different names stay different."""
    return re.sub(r"[^a-zA-Z0-9_]", lambda match: f"-{ord(match[0]):x}-", name)
