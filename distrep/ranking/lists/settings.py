"""Options for `lists.parquet`."""

from distrep.options import Repeated, Settings, option


class ListSettings(Settings):
    heading = "Lists"

    lists_by: Repeated = option(
        (), "A ranking for each value of this column of --items, or class of raters.", "NAME"
    )
    list_prior: float = option(
        10, "Ratings' worth of pull of a class's list towards everyone's.", "M", ge=0
    )
