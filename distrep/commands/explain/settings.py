"""Options of `distrep explain`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from distrep.options import Input, Settings, option
from distrep.runtime.settings import StorageOptions


class ExplainSettings(Settings):
    out: Input = option(None, "A folder of rankings, or one of its runs.", "DIR")
    item: Annotated[str | None, BeforeValidator(str)] = option(
        None, "The item's id, or its title.", "ID"
    )
    against: Input = option(
        None, "The run to compare with, by id or folder. Default: the one before.", "RUN"
    )
    storage_options: StorageOptions = option(
        {}, "An fsspec option for URLs.", "KEY=VALUE", repr=False
    )

    @model_validator(mode="after")
    def _check_given(self) -> Self:
        if not self.out or self.item is None:
            raise ValueError("Name a folder of runs and an item: distrep explain DIR --item ID.")
        return self
