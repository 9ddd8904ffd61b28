"""Warm Chromium pages, driven from one background thread so that any thread or event loop can call them."""

import asyncio
import atexit
import contextlib
import functools
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, Page, Playwright, async_playwright

from figsmith.cache import cached
from figsmith.errors import Outage
from figsmith.hashing import digest
from figsmith.languages.mermaid import assets
from figsmith.lookahead import in_order
from figsmith.machine import worker_count

PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
SCRIPTS = ("labels.js", "structure.js", "trace.js", "page.js")
FLAGS = (
    "--host-resolver-rules=MAP * ^NOTFOUND",
    "--disable-gpu",
    "--disable-lcd-text",
    "--font-render-hinting=none",
    "--js-flags=--max-old-space-size=1024",
)
DIAGRAMS_PER_PAGE = 1000
"""Mermaid keeps a little of every diagram, so a page is replaced now and then."""
NO_SANDBOX = (
    "Its sandbox needs user namespaces. Allow them, or in a container set FIGSMITH_CHROMIUM_SANDBOX=0."
)

Message = dict[str, Any]


def find_chromium() -> str:
    """The browser's path: `FIGSMITH_CHROMIUM`, or else the first usual name that is installed."""
    named = os.environ.get("FIGSMITH_CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else PROGRAMS)), None):
        return found
    if named:
        raise Outage(f"FIGSMITH_CHROMIUM is {named!r}, which is not a program. Name Chromium's executable.")
    raise Outage("Chromium was not found. Install it (`apt install chromium`) or set FIGSMITH_CHROMIUM.")


def chromium_version() -> str:
    """What the browser calls itself. It is asked once for each build, since starting it is slow."""

    def ask(programs: list[str]) -> list[str]:
        done = subprocess.run([*programs, "--version"], capture_output=True, text=True, timeout=60)
        if done.returncode:
            raise Outage(f"{programs[0]} does not start: {done.stderr.strip()}")
        return [done.stdout.strip()]

    return cached("tools", [find_chromium()], lambda path: digest(path, Path(path).stat().st_ctime), ask)[0]


def _sandboxed() -> bool:
    return os.geteuid() != 0 and os.environ.get("FIGSMITH_CHROMIUM_SANDBOX") != "0"


@dataclass
class _Tab:
    page: Page
    fonts: set[str] = field(default_factory=set)
    has_zenuml: bool = False
    uses: int = 0

    async def load(self, source: str) -> None:
        """Runs a script without a script element, whose megabytes would come back in every event about it."""
        session = await self.page.context.new_cdp_session(self.page)
        await session.send("Runtime.evaluate", {"expression": source})
        await session.detach()

    async def call(self, request: Message) -> Message:
        self.uses += 1
        if request["font"] not in self.fonts:
            faces = assets.web_font(request["font"])
            await self.page.evaluate("([name, faces]) => addFont(name, faces)", [request["font"], faces])
            self.fonts.add(request["font"])
        if "zenuml" in request["code"] and not self.has_zenuml:  # It is as large as Mermaid itself.
            await self.load(assets.zenuml())
            await self.page.evaluate("mermaid.registerExternalDiagrams([window['mermaid-zenuml']])")
            self.has_zenuml = True
        # Playwright passes one string much faster than the object that it spells.
        return dict(json.loads(await self.page.evaluate("text => serve(text)", json.dumps(request))))

    async def close(self) -> None:
        with contextlib.suppress(Error):
            await self.page.context.close()


class Pages:
    """Answers requests of `page.js`. Each page has its own process, so its fate touches no other."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._free = asyncio.Semaphore(size)
        self._launching = asyncio.Lock()
        self._idle: list[_Tab] = []
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._loop = asyncio.new_event_loop()
        self._owner = os.getpid()
        threading.Thread(target=self._loop.run_forever, name="chromium", daemon=True).start()
        atexit.register(self._stop)

    def map(self, requests: Iterable[Message], timeout: float) -> Iterator[Message]:
        """An answer per request, in order. Work runs only a little ahead of the reader."""
        answers = (self._answer(request, timeout) for request in requests)
        return in_order((asyncio.run_coroutine_threadsafe(a, self._loop) for a in answers), 4 * self._size)

    async def _answer(self, request: Message, timeout: float) -> Message:
        async with self._free:
            # A page can die through no fault of the diagram, so a second, new page has the last word.
            for fresh in (False, True):
                tab = await self._open() if fresh or not self._idle else self._idle.pop()
                healthy = False
                try:
                    work = self._print(tab, request) if request["output"] == "pdf" else tab.call(request)
                    answer = await asyncio.wait_for(work, timeout)
                    healthy = True
                    return answer
                except TimeoutError:
                    return {"error": f"Mermaid did not finish within {timeout:g} s.", "fault": "timeout"}
                except Error:
                    continue
                finally:
                    if healthy and tab.uses < DIAGRAMS_PER_PAGE:
                        self._idle.append(tab)
                    else:
                        await tab.close()
        return {"error": "The diagram crashed the browser page twice. It may be too large.", "fault": "limit"}

    async def _print(self, tab: _Tab, request: Message) -> Message:
        answer = await tab.call(request)
        if "error" not in answer:
            answer["pdf"] = await tab.page.pdf(**answer["paper"], print_background=True, page_ranges="1")
        return answer

    async def _launch(self) -> Browser:
        async with self._launching:
            if self._browser is None or not self._browser.is_connected():
                self._playwright = self._playwright or await async_playwright().start()
                self._browser = await self._playwright.chromium.launch(
                    executable_path=find_chromium(), args=FLAGS, chromium_sandbox=_sandboxed()
                )
            return self._browser

    async def _open(self) -> _Tab:
        here = Path(__file__).parent
        scripts = [assets.bundle(), *((here / name).read_text(encoding="utf-8") for name in SCRIPTS)]
        try:
            context = await (await self._launch()).new_context(
                viewport={"width": 1200, "height": 800}, offline=True, locale="en-GB", timezone_id="UTC"
            )
            tab = _Tab(await context.new_page())
            await tab.load(";\n".join(scripts))
            await tab.page.evaluate("start()")
        except Error as error:
            remedy = (
                NO_SANDBOX if _sandboxed() and "sandboxing failed" in str(error) else "Run `figsmith doctor`."
            )
            raise Outage(f"Chromium could not start Mermaid. {remedy}\n{error}") from error
        return tab

    def _stop(self) -> None:
        async def stop() -> None:
            if self._playwright:
                await self._playwright.stop()

        if os.getpid() == self._owner:
            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(stop(), self._loop).result(10)


_creating = threading.Lock()
_pages = functools.cache(lambda process, size: Pages(size))


def pages() -> Pages:
    """This process's pages. A forked child gets its own, since threads do not survive a fork."""
    with _creating:
        return _pages(os.getpid(), worker_count())
