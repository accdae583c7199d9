"""Running tasks on the threads of this process, or on the workers of an executor."""

import contextlib
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bpetools import progress
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike, cache_folder
from bpetools.plugins.components import Component
from bpetools.plugins.transport import PackedPlugin, install, pack
from bpetools.pretokenize.functions import SplitFunction
from bpetools.study.execution.cache import COPIES, DOWNLOADS, WorkCache, build, check_build
from bpetools.study.execution.cluster import executor_for
from bpetools.temporary import clear_abandoned, removing, temporary_folder, temporary_name
from bpetools.text import is_url, locate, parse_bytes, remove
from bpetools.text.storage.memory import MemoryTable
from bpetools.threads import spread, thread_count, without_blas_threads

Argument = TypeVar("Argument")
Result = TypeVar("Result")
SideResult = TypeVar("SideResult")


@dataclass(frozen=True)
class TaskContext:
    """The cache and the resources of a task, wherever it runs."""

    cache: WorkCache
    threads: int | None  # None means all the cores that the task's process may use
    memory_limit: int | None
    build: str  # the client's version of bpetools
    marker: str  # a cache entry that the client wrote; a worker that sees it shares the cache


@dataclass(frozen=True)
class Runner:
    """Runs tasks in parallel: on the executor if there is one, and otherwise on local threads."""

    context: TaskContext
    executor: Executor | None
    plugins: list[PackedPlugin]  # to send to the executor's workers
    # The name of each table in memory or remote file that was copied, by the path of its copy.
    copied: dict[str, str] = field(default_factory=dict)

    def map(
        self,
        label: str,
        function: Callable[[TaskContext, Argument], Result],
        arguments: Sequence[Argument],
    ) -> list[Result]:
        """Call `function(context, argument)` for each argument. `label` names the progress bar."""
        if not arguments:
            return []
        with progress.task(label, len(arguments)) as advance:
            if self.executor is not None:
                return self._run_on_executor(self.executor, function, arguments, advance)
            return self._run_on_threads(_tasks_with_progress(function, arguments, advance))

    def copy_for_workers(self, table: MemoryTable) -> str:
        """Write a table to the work folder, where it stays until the run ends. Returns its path."""
        with table.open() as stream:
            path = self.context.cache.put_copy(f"{len(self.copied)}.arrow", stream)
        self.copied[path] = str(table)
        return path

    def map_beside(
        self,
        side_job: Callable[["Runner"], SideResult],
        label: str,
        function: Callable[[TaskContext, Argument], Result],
        arguments: Sequence[Argument],
    ) -> tuple[SideResult, list[Result]]:
        """Like `map`, but also call `side_job(runner)`. Return its result and those of `map`.

        In a local run, one thread does the side job while the others start on the tasks. This also
        staggers the threads, so that they seldom need the interpreter lock at the same time.
        """
        if self.executor is not None or not arguments:
            return side_job(self), self.map(label, function, arguments)

        def side_task(context: TaskContext) -> SideResult:
            return side_job(replace(self, context=context))

        with progress.task(label, len(arguments)) as advance:
            tasks = _tasks_with_progress(function, arguments, advance)
            side_result, *results = self._run_on_threads([side_task, *tasks])
        return side_result, results

    def _run_on_threads(self, tasks: Sequence[Callable[[TaskContext], Any]]) -> list[Any]:
        threads = thread_count(self.context.threads)
        # The memory limit applies to each task, so under a limit the tasks run one at a time.
        parallel_tasks = 1 if self.context.memory_limit else min(threads, len(tasks))
        context = replace(self.context, threads=threads // parallel_tasks)
        with without_blas_threads():
            return spread(lambda task: task(context), tasks, parallel_tasks)

    def _run_on_executor(
        self,
        executor: Executor,
        function: Callable[[TaskContext, Argument], Result],
        arguments: Sequence[Argument],
        advance: Callable[[int], None],
    ) -> list[Result]:
        futures = [
            executor.submit(_run_on_worker, self.plugins, function, self.context, pickled)
            for pickled in map(pickle.dumps, arguments)
        ]
        try:
            for future in as_completed(futures):
                future.result()  # raises a task's error as soon as it occurs
                advance(1)
        except (BrokenExecutor, CancelledError) as error:
            raise BpeToolsError(
                f"the workers were lost ({error!r}): run the command again. Finished work is kept"
            ) from error
        finally:
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]


def _tasks_with_progress(
    function: Callable[[TaskContext, Argument], Result],
    arguments: Sequence[Argument],
    advance: Callable[[int], None],
) -> list[Callable[[TaskContext], Result]]:
    """A task for each argument, which advances the progress bar when it ends."""

    def run_task(argument: Argument, context: TaskContext) -> Result:
        result = function(context, argument)
        advance(1)
        return result

    return [partial(run_task, argument) for argument in arguments]


def _run_on_worker(
    plugins: list[PackedPlugin],
    function: Callable[[TaskContext, Argument], Result],
    context: TaskContext,
    pickled_argument: bytes,
) -> Result:
    check_build("a worker", build(), context.build)
    if context.cache.get(context.marker) is None:
        raise BpeToolsError(
            f"a worker cannot see the work folder {context.cache.root}: give --work a folder or "
            "URL that the client and all the workers share"
        )
    install(plugins)  # this comes first, because the argument may refer to a plug-in
    return function(context, pickle.loads(pickled_argument))


class RunOptions(NamedTuple):
    """How a study is run. None of these options changes its results."""

    executor: Any = None
    work: PathLike | None = None
    threads: int | None = None
    memory_limit: int | str | None = None

    @contextlib.contextmanager
    def open(self, plugins: Sequence[Component] = ()) -> Iterator[Runner]:
        """Check the options, open the cache, connect to the executor, and yield a `Runner`.

        If the default cache cannot be written to, a temporary folder is used instead.
        """
        memory_limit = None if self.memory_limit is None else parse_bytes(self.memory_limit)
        if memory_limit == 0:
            raise BpeToolsError("the memory limit must be above 0")
        thread_count(self.threads)  # refuses an invalid number

        clear_abandoned(Path(tempfile.gettempdir()))
        cache = WorkCache(locate(cache_folder() / "work" if self.work is None else self.work))
        if not is_url(cache.root):
            for folder in ("counts", "pipes", COPIES, DOWNLOADS):
                clear_abandoned(Path(cache.path(folder)))

        marker = f"clients/{temporary_name('client')}"
        with executor_for(self.executor) as executor, contextlib.ExitStack() as stack:
            try:
                cache.put(marker, {})
            except BpeToolsError:
                if self.work is not None:
                    raise
                cache = WorkCache(str(stack.enter_context(temporary_folder())))
                cache.put(marker, {})
            stack.callback(remove, cache.path(marker))
            if any(isinstance(plugin, SplitFunction) and plugin.key is None for plugin in plugins):
                # A later run could not tell whether this pre-tokenizer has changed. So its work
                # goes in a separate cache, which is deleted at the end.
                cache = WorkCache(cache.path(f"counts/{temporary_name('once')}"))
                stack.callback(remove, cache.root)
                cache.put(marker, {})
            if is_url(cache.root):
                stack.callback(remove, cache.path(cache.copies))
            else:
                stack.enter_context(removing(Path(cache.path(cache.copies))))
            context = TaskContext(cache, self.threads, memory_limit, build(), marker)
            packed_plugins = list(map(pack, plugins)) if executor else []
            runner = Runner(context, executor, packed_plugins)
            with naming_originals(runner.copied):
                yield runner


@contextlib.contextmanager
def naming_originals(names_by_copy: Mapping[str, str]) -> Iterator[None]:
    """Make an error name what the user gave, and not our copy of it."""
    try:
        yield
    except BpeToolsError as error:
        for copy, name in names_by_copy.items():
            error.args = (str(error).replace(copy, name),)
        raise
