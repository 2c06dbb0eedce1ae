"""A Hugging Face chat model on this machine, through CTranslate2 in int8."""

import ctypes
import platform
import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from glow.errors import ModelError, require_extra
from glow.models.chat import Reply, Request
from glow.records import Usage

_BATCH = 32
_BATCH_TOKENS = 8192
_SPREAD = 20
_GATHER_SECONDS = 0.15
_TOP_K = 40


@dataclass
class _Job:
    prefix: tuple[str, ...]
    prompt: list[str]
    request: Request
    reply: Future[Reply] = field(default_factory=Future)

    @property
    def options(self) -> tuple[object, ...]:
        """Jobs can share a batch only where these agree."""
        return self.prefix, self.request.max_tokens, self.request.temperature


class LocalModel:
    def __init__(self, name: str, seed: int) -> None:
        require_extra("ctranslate2", "local")
        _reuse_memory()
        self.identity = f"local:{name} seed {seed}"
        self._name = name
        self._seed = seed

    def complete(self, request: Request) -> Reply:
        if request.tools:
            raise ModelError("A local model cannot call `agent.tools`: use `agent.environment`, or an endpoint.")
        with _loading:
            engine = _engine(self._name, self._seed)
        return engine.submit(request).result()


class _Engine:
    """Gathers the requests of many threads into batches, and computes each system prompt once."""

    def __init__(self, name: str, seed: int) -> None:
        import ctranslate2
        from transformers import AutoConfig, AutoTokenizer
        from transformers.utils import logging

        from glow.models.conversion import converted

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._window: int = AutoConfig.from_pretrained(name).max_position_embeddings
            folder = converted(name)
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load the local model {name}: check the name and the network.") from error
        ctranslate2.set_random_seed(seed)
        self._generator = ctranslate2.Generator(str(folder), compute_type="int8")
        self._jobs: queue.Queue[_Job] = queue.Queue()
        self._tokenizing = threading.Lock()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, request: Request) -> Future[Reply]:
        first = request.messages[0]
        with self._tokenizing:
            tokens = self._tokens(request.messages, add_generation_prompt=True)
            prefix = self._tokens([first], add_generation_prompt=False) if first["role"] == "system" else []
        if len(tokens) >= self._window:
            raise ModelError(f"The prompt has {len(tokens)} tokens, and the local model reads {self._window}.")
        if tokens[: len(prefix)] != prefix:
            prefix = []
        job = _Job(tuple(prefix), tokens[len(prefix) :], request)
        self._jobs.put(job)
        return job.reply

    def _tokens(self, messages: list[dict[str, Any]], add_generation_prompt: bool) -> list[str]:
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=add_generation_prompt
        )
        return list(self._tokenizer.tokenize(text))

    def _work(self) -> None:
        waiting: list[_Job] = []
        while True:
            try:
                while True:
                    waiting.append(self._jobs.get(timeout=_GATHER_SECONDS if waiting else None))
            except queue.Empty:
                batch = _next_batch(waiting)
            waiting = [job for job in waiting if not any(job is taken for taken in batch)]
            try:
                for job, reply in zip(batch, self._generate(batch), strict=True):
                    job.reply.set_result(reply)
            except (RuntimeError, ValueError, MemoryError) as error:
                for job in batch:
                    job.reply.set_exception(ModelError(f"The local model failed: {error}"))

    def _generate(self, batch: list[_Job]) -> list[Reply]:
        request = batch[0].request
        results = self._generator.generate_batch(
            [job.prompt for job in batch],
            static_prompt=list(batch[0].prefix) or None,
            include_prompt_in_result=False,
            max_length=request.max_tokens,
            sampling_topk=_TOP_K if request.temperature else 1,
            sampling_temperature=request.temperature or 1.0,
            end_token=self._tokenizer.eos_token,
        )
        outputs = [result.sequences_ids[0] for result in results]
        return [
            Reply(
                text=self._tokenizer.decode(output, skip_special_tokens=True),
                usage=Usage(input_tokens=len(job.prefix) + len(job.prompt), output_tokens=len(output)),
                cut=len(output) >= request.max_tokens,
            )
            for job, output in zip(batch, outputs, strict=True)
        ]


def _next_batch(waiting: list[_Job]) -> list[_Job]:
    """The shortest of the jobs that are like the oldest, with those that are little longer.

    CTranslate2 reads a batch's prompts at full speed only as far as the shortest goes, and the rest a token at a time.
    """
    alike = sorted((job for job in waiting if job.options == waiting[0].options), key=lambda job: len(job.prompt))
    shortest = len(alike[0].prompt)
    room = max(1, min(_BATCH, _BATCH_TOKENS // (len(alike[0].prefix) + shortest)))
    return [job for job in alike[:room] if len(job.prompt) <= shortest + _SPREAD]


def _reuse_memory() -> None:
    """Each token reallocates the whole attention cache, and glibc would fetch fresh pages from the kernel each time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


_loading = threading.Lock()
_engine = cache(_Engine)
