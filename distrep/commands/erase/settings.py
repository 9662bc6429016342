"""Options of `distrep erase`."""

from typing import Self

from pydantic import ByteSize, model_validator

from distrep.io.settings import EXACT_IDS_HELP, Encoding
from distrep.options import Input, Location, Settings, option
from distrep.runtime.settings import LogFormat, StorageOptions


class EraseSettings(Settings):
    out: Location | None = option(None, "A folder or URL that runs were published in.", "DIR")
    exclude_users: Input = option(None, "The ids of the users to remove, one a line.", "FILE")
    exact_ids: bool = option(False, EXACT_IDS_HELP)
    user_column: str | None = option(None, "The list's column of users.", "COL")
    encoding: Encoding | None = option(None, "The list's encoding, if it is not Unicode.", "NAME")
    scratch: Location | None = option(None, "The runs' --scratch, to clean as well.", "DIR")
    dry_run: bool = option(False, "Count what would be removed, and change nothing.")
    memory: ByteSize | None = option(None, "Most memory to use, such as 4GB.", "SIZE")
    threads: int | None = option(None, "Files to work on at once. Default: one a core.", "N", ge=1)
    storage_options: StorageOptions = option(
        {}, "An fsspec option for URLs.", "KEY=VALUE", repr=False
    )
    log_format: LogFormat = option("auto", "How progress and errors are written.")

    @model_validator(mode="after")
    def _check_given(self) -> Self:
        if not self.out or self.exclude_users is None:
            raise ValueError(
                "Name a folder of runs and a list of users: distrep erase DIR --exclude-users FILE."
            )
        return self
