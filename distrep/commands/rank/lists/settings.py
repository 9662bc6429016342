"""Options for `lists.parquet`."""

from distrep.options import Repeated, Settings, option


class ListSettings(Settings):
    heading = "Lists"

    lists_by: Repeated = option(
        (), "A ranking for each value of this column of --items, or class of raters.", "NAME"
    )
    list_prior: float | None = option(
        None, "Ratings' worth of pull of a class towards everyone. Default: estimated.", "M", ge=0
    )
