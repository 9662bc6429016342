"""A run while it is being written, and the step that finishes it."""

import os
import shutil
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from distrep.runtime.layout import REJECTED, REPORT, RUNS, SUMMARY
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from distrep.runtime.workspace import Workspace


@dataclass(frozen=True)
class Draft:
    """No reader takes a draft for a run, and it is removed with its workspace."""

    id: str
    out: Folder | None
    workspace: Workspace
    """In `out`. Without one, the finished run stays in the workspace."""
    scratch: Folder

    @property
    def output(self) -> Folder:
        """An object store cannot rename, so there a run is written in place, its summary last."""
        if self.out and not self.out.is_local:
            return self.out / RUNS / self.id
        return self.workspace.folder / self.id

    def finish(self, summary: str, draw_report: Callable[[], str], private: Collection[str]) -> Run:
        """On a disk, only their owner may read the `private` tables."""
        self.workspace.renew()
        with ThreadPoolExecutor(1) as background:  # The disk works while the report is drawn.
            settled = background.submit(self._settle_disk)
            report = draw_report()
        settled.result()
        if self.output.is_local:
            _keep_from_others(self.output, private)
        self.output.write(REPORT, report.encode())
        self.output.write(SUMMARY, summary.encode())
        if self.out is None:
            return Run(self.output, self.workspace)
        if self.out.is_local:
            _rename(self.output, self.out / RUNS / self.id)
        return Run(self.out / RUNS / self.id)

    def reject(
        self, summary: str, report: str, destination: Folder, personal: Collection[str]
    ) -> None:
        """Keep the run for inspection, without its personal tables."""
        self.workspace.renew()
        copy = self.workspace.folder / REJECTED if destination.is_local else destination
        copy.make()
        for name in self.output.files():
            if name.partition("/")[0] not in personal:
                (copy / name).parent.make()
                # A copy within a store may not have ended when its source is removed.
                with copy.fs.open(self.output.path_of(name)) as source, copy.create(name) as target:
                    shutil.copyfileobj(source, target)
        copy.write(REPORT, report.encode())
        copy.write(SUMMARY, summary.encode())
        if destination.is_local:
            _rename(copy, destination)

    def _settle_disk(self) -> None:
        if self.scratch.is_local or self.out is None:
            self.scratch.remove_all()
        if self.out and self.out.is_local:
            _flush(self.output)


def _rename(finished: Folder, destination: Folder) -> None:
    _flush(finished)
    destination.parent.make()
    os.rename(finished.path, destination.path)


def _flush(folder: Folder) -> None:
    """After a power cut, the pointer must not name files that never reached the disk."""
    for name in folder.files():
        with open(folder.path_of(name), "rb+") as file:
            os.fsync(file.fileno())


def _keep_from_others(output: Folder, tables: Collection[str]) -> None:
    for table in tables:
        for path in output.fs.find(output.path_of(table), withdirs=True):
            os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)
