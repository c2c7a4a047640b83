"""/blocking?ms= sleeps on the event loop, and /fixed?ms= awaits a timer.

It prints its port, and exits when standard input closes.
"""
import asyncio
import os
import sys
import time


async def serve(reader, writer):
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            path, _, ms = head.split()[1].partition(b"?ms=")
            if path == b"/blocking":
                time.sleep(int(ms) / 1000)
            elif path == b"/fixed":
                await asyncio.sleep(int(ms) / 1000)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)


asyncio.run(main())
