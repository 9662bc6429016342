"""Where a run works and where it ends up."""

import os
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from distrep.runtime.run import REPORT, RUNS, SUMMARY, Run
from distrep.runtime.storage import Folder
from distrep.runtime.workspace import claim, renew


@dataclass(frozen=True)
class Site:
    workspace: Folder
    """Private, and on the same disk or store as `destination`."""
    scratch: Folder
    output: Folder
    """The run while it is written. An object store cannot rename, so there it is `destination`."""
    destination: Folder
    temporary: bool

    def seal(self, summary: str, draw_report: Callable[[], str]) -> Run:
        """Finish the run. Until then no reader takes it for one, and a failure removes it."""
        renew(self.workspace)
        with ThreadPoolExecutor(1) as background:  # The disk works while the report is drawn.
            settled = background.submit(self._settle_disk)
            report = draw_report()
        settled.result()
        self.output.write(REPORT, report.encode())
        self.output.write(SUMMARY, summary.encode())
        if self.output.is_local:
            self._flush_output()
            Path(self.destination.path).parent.mkdir(exist_ok=True)
            os.rename(self.output.path, self.destination.path)
        return Run(self.destination, _Keeper(self.destination) if self.temporary else None)

    def _settle_disk(self) -> None:
        if self.scratch.is_local:
            self.scratch.remove_all()
        if self.output.is_local:
            self._flush_output()

    def _flush_output(self) -> None:
        """After a power cut, the pointer must not name files that never reached the disk."""
        for path in [] if self.temporary else self.output.fs.find(self.output.path):
            with open(path, "rb+") as file:
                os.fsync(file.fileno())


@contextmanager
def open_site(run_id: str, out: Folder | None, scratch_root: Folder, sweep: bool) -> Iterator[Site]:
    """Without `out`, the run ends up beside its scratch, for as long as its `Run` is in use."""
    with ExitStack() as stack:
        workspace = scratch = stack.enter_context(claim(out or scratch_root, run_id, sweep))
        if out and str(scratch_root) != str(out):
            scratch = stack.enter_context(claim(scratch_root, run_id, sweep))
        destination = out / RUNS / run_id if out else scratch_root / f"distrep-{run_id}"
        output = workspace / "output" if destination.is_local else destination
        site = Site(workspace, scratch / "scratch", output, destination, temporary=out is None)
        site.scratch.make()
        site.output.make(private=site.temporary)
        try:
            yield site
        except BaseException:
            if site.temporary:
                with suppress(OSError):
                    destination.remove_all()
            raise


class _Keeper:
    def __init__(self, folder: Folder) -> None:
        weakref.finalize(self, _remove_if_owner, folder, os.getpid())


def _remove_if_owner(folder: Folder, owner: int) -> None:
    if os.getpid() == owner:  # A forked child inherits the finalizer.
        folder.remove_all()
