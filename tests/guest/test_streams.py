import asyncio
import random
import socket
import struct

import pytest

from qcode.guest import frames, streams
from qcode.guest.frames import Kind, ProtocolError
from tests.support.linked import linked


async def echo(service, stream):
    while service == "echo" and (data := await stream.read()):
        await stream.write(data)
    if service == "deaf":
        await stream.closed.wait()


async def round_trip(guest, data):
    stream = guest.open("echo")

    async def send():
        await stream.write(data)
        stream.end()

    return (await asyncio.gather(send(), stream.read_all(len(data))))[1]


def test_many_streams_at_once_arrive_whole():
    chance = random.Random(1)
    messages = [chance.randbytes(chance.choice([0, 1, frames.MAX_PAYLOAD, streams.WINDOW + 1])) for _ in range(40)]

    async def scenario():
        async with linked(echo) as guest:
            return await asyncio.gather(*(round_trip(guest, message) for message in messages))

    assert asyncio.run(scenario()) == messages


def test_a_stalled_stream_holds_its_writer_back_and_no_one_else():
    async def scenario():
        async with linked(echo) as guest:
            stalled = asyncio.create_task(guest.open("deaf").write(bytes(2 * streams.WINDOW)))
            assert await round_trip(guest, bytes(4 * streams.WINDOW))
            assert not stalled.done()
            stalled.cancel()

    asyncio.run(scenario())


OPEN = frames.encode(Kind.OPEN, 2, b"deaf")


@pytest.mark.parametrize(
    "sent",
    [
        b"not a frame at all",
        struct.pack("!BII", Kind.DATA, 2, 2**31),
        OPEN + OPEN,
        frames.encode(Kind.OPEN, 1),
        OPEN + frames.encode(Kind.DATA, 2, bytes(frames.MAX_PAYLOAD)) * 5,
        OPEN + frames.encode(Kind.CREDIT, 2, b"\xff\xff"),
    ],
    ids=["noise", "huge", "twice", "our number", "past the window", "false credit"],
)
def test_a_container_that_breaks_the_rules_loses_its_link(sent):
    async def scenario():
        source = asyncio.StreamReader()
        source.feed_data(sent)
        source.feed_eof()
        ours, theirs = socket.socketpair()
        with theirs:
            _unused, sink = await asyncio.open_connection(sock=ours)
            await streams.Multiplexer(source, sink, echo, first_number=1).run()

    with pytest.raises(ProtocolError):
        asyncio.run(scenario())
