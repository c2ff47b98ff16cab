"""Keeps measurements in a second process, so that a crash or a lost device costs only one of them."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import TypeVar

from model import UnavailableError

Result = TypeVar("Result")


@dataclass
class Missing:
    """Stands in for a result."""

    cause: str
    failed: bool  # False if it merely cannot run here.

    def __str__(self) -> str:
        return f"{'FAILED' if self.failed else 'skipped'}: {self.cause}"


class Worker:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def run(self, function: Callable[..., Result], *arguments: object) -> Result | Missing:
        self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"))
        try:
            return self._pool.submit(function, *arguments).result()
        except UnavailableError as error:
            return Missing(str(error), failed=False)
        except Exception as error:
            # A faulting kernel can leave the whole context unusable.
            self.close()
            first_line = str(error).strip().partition("\n")[0]
            return Missing(f"{type(error).__name__}: {first_line}", failed=True)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None
