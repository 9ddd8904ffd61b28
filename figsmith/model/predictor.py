"""Using a model: what it writes is compiled before it is returned."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from figsmith.errors import FigsmithError
from figsmith.languages import LANGUAGES, get_language, language_of, read_code, render
from figsmith.languages.diff import describe_change, diff
from figsmith.languages.protocol import DEFAULT_TIMEOUT, MAX_CODE_CHARACTERS
from figsmith.languages.structure import Structure
from figsmith.model.backends import Backend, Request
from figsmith.model.images import open_image
from figsmith.model.replies import extract_code, extract_text
from figsmith.model.tasks import TASKS
from figsmith.settings.models import Decoding

RETRY_TEMPERATURE = 0.7
MAX_PROMPT_CHARACTERS = 20_000


@dataclass(frozen=True)
class Code:
    """A figure given as code."""

    text: str
    language: str


Source = bytes | Code
"""A figure: an encoded image, or code."""


@dataclass(frozen=True)
class Prediction:
    code: str
    language: str
    error: str | None
    """Why the code does not compile."""
    structure: Structure | None = None
    attempts: int = 1
    changes: tuple[str, ...] | None = None
    """What an edit really changed, or None where either figure's structure is unknown."""

    @property
    def compiled(self) -> bool:
        return self.error is None


def read_source(figure: Source | Path | str) -> Source:
    """A path is a code file or an image, by its extension. An image that cannot be read is refused here."""
    if isinstance(figure, bytes | Code):
        return figure
    path = Path(figure)
    if language := language_of(path):
        return Code(read_code(path), language)
    open_image(path)
    return path.read_bytes()


def identify(code: str) -> Code:
    """Code whose language is told from its text."""
    language = next(
        (name for name in LANGUAGES if get_language(name).locate(code[:MAX_CODE_CHARACTERS])), None
    )
    if language is None:
        raise FigsmithError(f"The code is none of {', '.join(LANGUAGES)}.")
    return Code(code, language)


def _worded(text: str, what: str) -> str:
    if not text.strip():
        raise FigsmithError(f"The {what} is empty.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise FigsmithError(f"The {what} is over the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    return text.strip()


def _picture(source: Source) -> bytes:
    if isinstance(source, bytes):
        return source
    [drawn] = render(source.language, [source.text])
    if drawn.image is None:
        raise FigsmithError(f"The figure's code does not compile: {drawn.error}")
    return drawn.image


@functools.cache
def _start(language: str) -> None:
    """Starts a language's tools, which stay warm. A failure here is reported when code is compiled."""
    list(get_language(language).compile([""], image=False, timeout=DEFAULT_TIMEOUT))


@dataclass(frozen=True)
class Predictor:
    """Each method takes many items and runs them in batches through one loaded model."""

    backend: Backend
    tasks: tuple[str, ...] = ()
    """What the model was trained on, where that is known."""
    retries: int = 3
    decoding: Decoding = Decoding()  # noqa: RUF009

    def convert(self, images: Sequence[Source | Path | str], to: str = "mermaid") -> list[Prediction]:
        prompt = TASKS["image_to_code"].prompt(to)
        return self._write([Request(prompt, _picture(read_source(image))) for image in images], to)

    def draw(self, descriptions: Sequence[str], to: str = "mermaid") -> list[Prediction]:
        task = TASKS["description_to_code"]
        return self._write(
            [Request(task.prompt(to, description=_worded(d, "description"))) for d in descriptions], to
        )

    def describe(self, figures: Sequence[Source | Path | str]) -> list[str]:
        prompt = TASKS["image_to_description"].prompt("mermaid")
        requests = [Request(prompt, _picture(read_source(figure))) for figure in figures]
        return [extract_text(reply) for reply in self.backend.generate(requests, self.decoding)]

    def edit(self, figure: Source | Path | str, instruction: str, to: str | None = None) -> Prediction:
        """For an image, the changes are counted from the model's own reading of it."""
        source, instruction = read_source(figure), _worded(instruction, "instruction")
        language = to or (source.language if isinstance(source, Code) else "mermaid")
        code = source.text if isinstance(source, Code) and source.language == language else None
        if code is not None and (not self.tasks or "code_edit" in self.tasks):
            request = Request(
                TASKS["code_edit"].prompt(language, code=_worded(code, "code"), instruction=instruction)
            )
        else:
            request = Request(TASKS["image_edit"].prompt(language, instruction=instruction), _picture(source))
        [result] = self._write([request], language)
        if result.structure is None:
            return result
        [before] = self.convert([source], language) if code is None else render(language, [code], image=False)
        if before.structure is None:
            return result
        changes = diff(before.structure, result.structure).changes
        return replace(result, changes=tuple(describe_change(change, before.structure) for change in changes))

    def _write(self, requests: list[Request], language: str) -> list[Prediction]:
        """Samples again for what does not compile. If nothing does, the first, likeliest attempt stands."""
        results: dict[int, Prediction] = {}
        pending = list(range(len(requests)))
        for attempt in range(self.retries + 1):
            resampling = (
                {"temperature": RETRY_TEMPERATURE, "seed": self.decoding.seed + attempt} if attempt else {}
            )
            with ThreadPoolExecutor(1) as meanwhile:
                meanwhile.submit(_start, language)
                replies = self.backend.generate(
                    [requests[i] for i in pending], self.decoding.model_copy(update=resampling)
                )
                codes = [extract_code(reply, language) for reply in replies]
            for index, code, drawn in zip(pending, codes, render(language, codes, image=False), strict=True):
                fresh = Prediction(code, language, drawn.error, drawn.structure)
                results[index] = replace(
                    fresh if drawn.ok else results.get(index, fresh), attempts=attempt + 1
                )
            if not (pending := [index for index in pending if not results[index].compiled]):
                break
        return [results[index] for index in range(len(requests))]


def open_predictor(name: str, retries: int = Predictor.retries) -> Predictor:
    """A predictor for a model folder or a Hub name."""
    from figsmith.model.local import LocalBackend

    backend = LocalBackend(name)
    decoding = Predictor.decoding.model_copy(update={"max_tokens": backend.manifest.max_tokens})
    return Predictor(backend, backend.manifest.tasks, retries, decoding)
