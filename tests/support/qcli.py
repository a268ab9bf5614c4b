"""qcli in a folder of a test's own, with a model that gives prepared answers."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from qcode.qcli import provider
from qcode.qcli.agent import Agent
from qcode.qcli.conversation import Conversation
from qcode.qcli.tools.servers import Servers
from tests.support import wire_shapes
from tests.support.installation import KEY, Person

PROGRAM = str(Path(sys.executable).with_name("qcli"))


def call(name, **arguments):
    return wire_shapes.ToolCall(f"call_{name}", name, arguments)


def events(reply):
    return list(wire_shapes.events("/messages", reply))


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def delta(text):
    return event(type="content_block_delta", index=0, delta={"type": "text_delta", "text": text})


class Bench:
    """It is also the agent's listener, and stands for an installation to a `Terminal`."""

    def __init__(self, root, model, home):
        self.root, self.model, self.home = root, model, home
        self.folder = root / "plums"
        self.folder.mkdir()
        self.person, self.variables = Person(program=PROGRAM), {"QCODE_HOME": str(home)}
        self.key_file = root / "key"
        self.key_file.write_text(f"{KEY}\n")
        self.provider = provider.Provider(model.url, "my-model", str(self.key_file))
        self.shown, self.notes, self.cards = [], [], []
        self.decide = lambda _card: True

    def set_up(self):
        provider.save(self.provider)

    def answers(self, *replies):
        """Each is a text, a call, or a function that takes the handler."""
        waiting = list(replies)

        def respond(handler, _request):
            reply = waiting.pop(0)
            return reply(handler) if callable(reply) else handler.stream(events(reply))

        self.model.respond = respond

    def turn(self, prompt, stop_when=None):
        async def run(conversation):
            turn = asyncio.ensure_future(Agent(self.provider, conversation, self, servers).turn(prompt))
            while stop_when and not (turn.done() or stop_when()):
                await asyncio.sleep(0.01)
            if stop_when:
                turn.cancel()
            try:
                return await turn
            finally:
                await servers.close()

        servers = Servers()
        with contextlib.closing(Conversation("talk", self.folder)) as conversation:
            return asyncio.run(run(conversation))

    def use(self, name, **arguments):
        """What the model is told of this call."""
        self.answers(call(name, **arguments), "done")
        self.turn("Go")
        return self.sent[-1]["content"][0]["content"]

    def run(self, *arguments, variables=None, **options):
        return self.person.run(
            PROGRAM, *arguments, variables=self.variables | (variables or {}), cwd=self.folder, **options
        )

    @property
    def sent(self):
        return self.model.requests[-1].conversation

    @property
    def stored(self):
        return sorted((self.home / "state/cli/conversations").iterdir())

    def streamed(self, text):
        self.shown.append(text)

    def saved(self, message):
        self.shown.append(json.dumps(message))

    def note(self, text):
        self.notes.append(text)

    async def allows(self, card):
        self.cards.append(card)
        return self.decide(card)
