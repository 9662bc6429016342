# Written by tools/generate.py. Do not edit.
# fmt: off
# ruff: noqa

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from typing import Any, Literal, overload

from distributed import Client

from distrep import results

def demo(
    *,
    out: str | PathLike[str] | None = "distrep-demo",
) -> results.RankResult:
    """Rank, harmonize and report a generated log.

    Args:
        out: Folder to publish the run in.
    """

@overload
def rank(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    lists_by: str | Sequence[str] | None = ...,
    list_prior: float | None = None,
    csv: bool | None = False,
    method: Literal["weighted", "li", "robust", "calibrated"] | None = "weighted",
    liked_from: float | None = None,
) -> results.RankResult:
    """Rank items by reputation-weighted ratings.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        ratings: Files, folders, globs or URLs that hold the ratings.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        items: A table of item titles.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        title_column: The column of titles in --items.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        withdrawals: Whether a later blank row deletes a rating. Default: on, if few do.
        merge_by: Rank the values of this column of --items.
        repeats: Which of a user's rows for an item count. Default: latest, if few repeat.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        wide: A row for each rater and a column for each item; items is the transpose.
        rating_column: The column of ratings.
        scale: The rating scale. Default: read from the data.
        unrated: A value that means 'no rating'.
        harmonize: Harmonize, and measure, this attribute.
        harmonize_by: Match the classes' whole distributions, or their means and deviations.
        screen: Cap the weight of coordinated ratings, only list them, or do not look.
        cleared: Incidents found genuine, which count in full.
        confirmed: Incidents found to be attacks, capped in full.
        screen_within: Screen each class of this verified attribute against its own ratings.
        lambda_: How much disagreement costs a rater.
        prior: Ratings' worth of pull towards the mean score. Default: estimated.
        half_life: Halve a rating's weight at this age, such as 365d.
        min_ratings: Give no rank to items with fewer ratings.
        listed_only: Give no rank to items that --items lacks.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        max_shrink: Gate: the most that the rows used may fall since the last run.
        max_age: Gate: the oldest that the newest row may be, such as 2d.
        min_coverage: Gate: the least share of raters whose class must be known to harmonize.
        max_coverage_fall: Gate: the most that the raters with a known class may fall since the last run.
        max_dr: Gate: the widest DR allowed between two classes, as published.
        max_churn: Gate: the most of the last run's top items that may drop out.
        churn_top: How many top items --max-churn watches.
        lists_by: A ranking for each value of this column of --items, or class of raters.
        list_prior: Ratings' worth of pull of a class towards everyone. Default: estimated.
        csv: Also write the tables that hold no personal data as CSV.
        method: How ratings are weighted.
        liked_from: The lowest rating or score that counts as good. Default: the mean rating.
    """

@overload
def rank(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    lists_by: str | Sequence[str] | None = ...,
    list_prior: float | None = None,
    csv: bool | None = False,
    method: Literal["weighted", "li", "robust", "calibrated"] | None = "weighted",
    liked_from: float | None = None,
) -> results.Plan: ...

@overload
def rank(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    lists_by: str | Sequence[str] | None = ...,
    list_prior: float | None = None,
    csv: bool | None = False,
    method: Literal["weighted", "li", "robust", "calibrated"] | None = "weighted",
    liked_from: float | None = None,
) -> results.RankResult | results.Plan: ...

@overload
def label(
    labels: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    csv: bool | None = False,
    label_column: str | None = None,
    unlabelled: str | Sequence[str] | None = ...,
    gold: Any = None,
    truth: Any = None,
) -> results.LabelResult:
    """Find the consensus of categorical labels.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        labels: Files, folders, globs or URLs that hold the labels.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        withdrawals: Whether a later blank row deletes a rating. Default: on, if few do.
        repeats: Which of a user's rows for an item count. Default: latest, if few repeat.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        wide: A row for each rater and a column for each item; items is the transpose.
        harmonize: Harmonize, and measure, this attribute.
        harmonize_by: Match the classes' whole distributions, or their means and deviations.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        max_shrink: Gate: the most that the rows used may fall since the last run.
        max_age: Gate: the oldest that the newest row may be, such as 2d.
        min_coverage: Gate: the least share of raters whose class must be known to harmonize.
        max_coverage_fall: Gate: the most that the raters with a known class may fall since the last run.
        max_dr: Gate: the widest DR allowed between two classes, as published.
        csv: Also write the tables that hold no personal data as CSV.
        label_column: The column of labels.
        unlabelled: A value that means 'no label'.
        gold: Known categories, which fix items and judge raters.
        truth: Known categories, which only score the result.
    """

@overload
def label(
    labels: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    csv: bool | None = False,
    label_column: str | None = None,
    unlabelled: str | Sequence[str] | None = ...,
    gold: Any = None,
    truth: Any = None,
) -> results.Plan: ...

@overload
def label(
    labels: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    csv: bool | None = False,
    label_column: str | None = None,
    unlabelled: str | Sequence[str] | None = ...,
    gold: Any = None,
    truth: Any = None,
) -> results.LabelResult | results.Plan: ...

@overload
def pairs(
    votes: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    merge_by: str | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    csv: bool | None = False,
    left_column: str | None = None,
    right_column: str | None = None,
    winner_column: str | None = None,
    loser_column: str | None = None,
    outcomes: str | Sequence[str] | None = None,
    method: Literal["weighted", "plain"] | None = "weighted",
    prior: float | None = 4,
    side: float | None = None,
    max_iterations: int | None = 1000,
) -> results.PairsResult:
    """Rank items by votes between two at a time.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        votes: Files, folders, globs or URLs that hold the votes.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        items: A table of item titles.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        title_column: The column of titles in --items.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        merge_by: Rank the values of this column of --items.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        harmonize: Harmonize, and measure, this attribute.
        harmonize_by: Match the classes' whole distributions, or their means and deviations.
        min_ratings: Give no rank to items with fewer ratings.
        listed_only: Give no rank to items that --items lacks.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        max_shrink: Gate: the most that the rows used may fall since the last run.
        max_age: Gate: the oldest that the newest row may be, such as 2d.
        min_coverage: Gate: the least share of raters whose class must be known to harmonize.
        max_coverage_fall: Gate: the most that the raters with a known class may fall since the last run.
        max_dr: Gate: the widest DR allowed between two classes, as published.
        max_churn: Gate: the most of the last run's top items that may drop out.
        churn_top: How many top items --max-churn watches.
        csv: Also write the tables that hold no personal data as CSV.
        left_column: The column of left items.
        right_column: The column of right items.
        winner_column: The column of outcomes, or of winning items.
        loser_column: The column of losing items.
        outcomes: The values for a left win, a right win and any ties, as in 1,2,0.
        method: Weigh raters by reputation, or all alike.
        prior: Votes' worth of pull towards an item's rivals. It fades as votes come.
        side: The bias towards the left, in log-odds. Default: estimated.
        max_iterations: Give up on a fit after this many passes.
    """

@overload
def pairs(
    votes: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    merge_by: str | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    csv: bool | None = False,
    left_column: str | None = None,
    right_column: str | None = None,
    winner_column: str | None = None,
    loser_column: str | None = None,
    outcomes: str | Sequence[str] | None = None,
    method: Literal["weighted", "plain"] | None = "weighted",
    prior: float | None = 4,
    side: float | None = None,
    max_iterations: int | None = 1000,
) -> results.Plan: ...

@overload
def pairs(
    votes: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    merge_by: str | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    min_ratings: int | None = 0,
    listed_only: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    max_shrink: float | None = None,
    max_age: float | str | timedelta | None = None,
    min_coverage: float | None = 0.1,
    max_coverage_fall: float | None = 0.2,
    max_dr: float | None = None,
    max_churn: float | None = None,
    churn_top: int | None = 100,
    csv: bool | None = False,
    left_column: str | None = None,
    right_column: str | None = None,
    winner_column: str | None = None,
    loser_column: str | None = None,
    outcomes: str | Sequence[str] | None = None,
    method: Literal["weighted", "plain"] | None = "weighted",
    prior: float | None = 4,
    side: float | None = None,
    max_iterations: int | None = 1000,
) -> results.PairsResult | results.Plan: ...

def explain(
    out: Any = None,
    *,
    item: str | float | None = None,
    against: Any = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
) -> results.Explanation:
    """Say why an item stands where it does, and why it moved.

    A result may stand in place of a folder or a run.

    Args:
        out: A folder of rankings, or one of its runs.
        item: The item's id, or its title.
        against: The run to compare with, by id or folder. Default: the one before.
        storage_options: An fsspec option for URLs.
    """

@overload
def suspects(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    min_suspicion: float | None = 0.6,
) -> results.SuspectsResult:
    """List the accounts behind incidents, and rings that rate in lockstep.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        ratings: Files, folders, globs or URLs that hold the ratings.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        items: A table of item titles.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        title_column: The column of titles in --items.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        withdrawals: Whether a later blank row deletes a rating. Default: on, if few do.
        merge_by: Rank the values of this column of --items.
        repeats: Which of a user's rows for an item count. Default: latest, if few repeat.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        wide: A row for each rater and a column for each item; items is the transpose.
        rating_column: The column of ratings.
        scale: The rating scale. Default: read from the data.
        unrated: A value that means 'no rating'.
        screen: Cap the weight of coordinated ratings, only list them, or do not look.
        cleared: Incidents found genuine, which count in full.
        confirmed: Incidents found to be attacks, capped in full.
        screen_within: Screen each class of this verified attribute against its own ratings.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        min_suspicion: List accounts from this suspicion up. 0 lists every lead.
    """

@overload
def suspects(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    min_suspicion: float | None = 0.6,
) -> results.Plan: ...

@overload
def suspects(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    min_suspicion: float | None = 0.6,
) -> results.SuspectsResult | results.Plan: ...

def erase(
    out: str | PathLike[str] | None = None,
    *,
    exclude_users: Any = None,
    exact_ids: bool | None = False,
    user_column: str | None = None,
    encoding: str | None = None,
    scratch: str | PathLike[str] | None = None,
    dry_run: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    log_format: Literal["auto", "text", "json"] | None = "auto",
) -> results.Erasure:
    """Remove users from the tables of published and rejected runs.

    `exclude_users` is a file of ids, or the ids themselves.

    Args:
        out: A folder or URL that runs were published in.
        exclude_users: The ids of the users to remove, one a line.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        user_column: The list's column of users.
        encoding: The list's encoding, if it is not Unicode.
        scratch: The runs' --scratch, to clean as well.
        dry_run: Count what would be removed, and change nothing.
        memory: Most memory to use, such as 4GB.
        threads: Files to work on at once. Default: one a core.
        storage_options: An fsspec option for URLs.
        log_format: How progress and errors are written.
    """

@overload
def evaluate(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    truth: Any = None,
    splits: int | None = 6,
    fit_share: float | None = 0.25,
    seed: int | None = 0,
) -> results.EvaluateResult:
    """Find which method ranks your own log most accurately.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        ratings: Files, folders, globs or URLs that hold the ratings.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        items: A table of item titles.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        title_column: The column of titles in --items.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        withdrawals: Whether a later blank row deletes a rating. Default: on, if few do.
        merge_by: Rank the values of this column of --items.
        repeats: Which of a user's rows for an item count. Default: latest, if few repeat.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        wide: A row for each rater and a column for each item; items is the transpose.
        rating_column: The column of ratings.
        scale: The rating scale. Default: read from the data.
        unrated: A value that means 'no rating'.
        harmonize: Harmonize, and measure, this attribute.
        harmonize_by: Match the classes' whole distributions, or their means and deviations.
        screen: Cap the weight of coordinated ratings, only list them, or do not look.
        cleared: Incidents found genuine, which count in full.
        confirmed: Incidents found to be attacks, capped in full.
        screen_within: Screen each class of this verified attribute against its own ratings.
        lambda_: How much disagreement costs a rater.
        prior: Ratings' worth of pull towards the mean score. Default: estimated.
        half_life: Halve a rating's weight at this age, such as 365d.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        method: A method to compare with the two averages.
        truth: Items' known values, in columns `item` and `truth`.
        splits: How many times to split the users.
        fit_share: The share of users that each method is fitted to.
        seed: Chooses the splits.
    """

@overload
def evaluate(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    truth: Any = None,
    splits: int | None = 6,
    fit_share: float | None = 0.25,
    seed: int | None = 0,
) -> results.Plan: ...

@overload
def evaluate(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    truth: Any = None,
    splits: int | None = 6,
    fit_share: float | None = 0.25,
    seed: int | None = 0,
) -> results.EvaluateResult | results.Plan: ...

@overload
def attack(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    size: float | str | Sequence[float | str] | None = ...,
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    attack: Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str | Sequence[Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str] | None = ...,
    direction: Literal["bomb", "boost"] | str | Sequence[Literal["bomb", "boost"] | str] | None = ...,
    strength: Literal["extreme", "mild"] | str | Sequence[Literal["extreme", "mild"] | str] | None = ...,
    timing: Literal["burst", "trickle"] | str | Sequence[Literal["burst", "trickle"] | str] | None = ...,
    targets: Literal["popular", "thin", "new"] | str | Sequence[Literal["popular", "thin", "new"] | str] | None = ...,
    profile: Literal["none", "largest", "smallest", "own"] | str | Sequence[Literal["none", "largest", "smallest", "own"] | str] | None = ...,
    seed: int | None = 0,
) -> results.AttackResult:
    """Try each method under each attack, on your own log.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        ratings: Files, folders, globs or URLs that hold the ratings.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        users: A table with one row per user, for attributes.
        items: A table of item titles.
        user_column: The column of user ids.
        item_column: The column of item ids.
        time_column: The column of times, or none to ignore them.
        title_column: The column of titles in --items.
        weight_column: The column that weights each row.
        weights: A weight for each value of --weight-column, as in yes=2,no=1.
        users_header: Column names for a users file that has none.
        users_id_column: The column of user ids in the users table, if it is named differently.
        date_order: Whether 03/04/25 has the day, month or year first, where no row shows it.
        as_of: Ignore rows timed after this.
        since: Ignore rows timed before this.
        where: Use only these rows; COL!=A leaves them out.
        exclude_users: Ids, one a line, to leave out of the log.
        exclude_items: Items, one a line, to leave out of the log.
        exclude_ratings: A table of user and item pairs to leave out.
        exact_ids: Go on where a listed id that matches nothing may be misspelled.
        withdrawals: Whether a later blank row deletes a rating. Default: on, if few do.
        merge_by: Rank the values of this column of --items.
        repeats: Which of a user's rows for an item count. Default: latest, if few repeat.
        anonymous_user: Count each row of this id as its own rater.
        single_user: Accept this id as one rater, whatever it holds.
        wide: A row for each rater and a column for each item; items is the transpose.
        rating_column: The column of ratings.
        scale: The rating scale. Default: read from the data.
        unrated: A value that means 'no rating'.
        harmonize: Harmonize, and measure, this attribute.
        harmonize_by: Match the classes' whole distributions, or their means and deviations.
        screen: Cap the weight of coordinated ratings, only list them, or do not look.
        cleared: Incidents found genuine, which count in full.
        confirmed: Incidents found to be attacks, capped in full.
        screen_within: Screen each class of this verified attribute against its own ratings.
        lambda_: How much disagreement costs a rater.
        prior: Ratings' worth of pull towards the mean score. Default: estimated.
        half_life: Halve a rating's weight at this age, such as 365d.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        size: Accounts for each popular target, as a share of its raters.
        method: A method to compare with the plain mean.
        attack: Who attacks: new accounts, a brigade, or users who aim at the screen.
        direction: Push the targets down, or up.
        strength: Rate at the end of the scale, or 1.3 deviations from the target's mean.
        timing: Rate within three days, or over the target's whole life.
        targets: Attack the most rated items, those with 10 to 29 ratings, or a new item.
        profile: The class that new accounts declare, under --harmonize.
        seed: Chooses the targets, the accounts and their times.
    """

@overload
def attack(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    size: float | str | Sequence[float | str] | None = ...,
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    attack: Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str | Sequence[Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str] | None = ...,
    direction: Literal["bomb", "boost"] | str | Sequence[Literal["bomb", "boost"] | str] | None = ...,
    strength: Literal["extreme", "mild"] | str | Sequence[Literal["extreme", "mild"] | str] | None = ...,
    timing: Literal["burst", "trickle"] | str | Sequence[Literal["burst", "trickle"] | str] | None = ...,
    targets: Literal["popular", "thin", "new"] | str | Sequence[Literal["popular", "thin", "new"] | str] | None = ...,
    profile: Literal["none", "largest", "smallest", "own"] | str | Sequence[Literal["none", "largest", "smallest", "own"] | str] | None = ...,
    seed: int | None = 0,
) -> results.Plan: ...

@overload
def attack(
    ratings: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    users: Any = None,
    items: Any = None,
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    title_column: str | None = None,
    weight_column: str | None = None,
    weights: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    users_header: str | Sequence[str] | None = None,
    users_id_column: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    as_of: date | str | float | None = None,
    since: date | str | float | None = None,
    where: str | Sequence[str] | None = ...,
    exclude_users: Any = None,
    exclude_items: Any = None,
    exclude_ratings: Any = None,
    exact_ids: bool | None = False,
    withdrawals: Literal["on", "off"] | None = None,
    merge_by: str | None = None,
    repeats: Literal["latest", "mean", "all"] | None = None,
    anonymous_user: str | float | Sequence[str | float] | None = ...,
    single_user: str | float | Sequence[str | float] | None = ...,
    wide: bool | Literal["users", "items"] | None = False,
    rating_column: str | None = None,
    scale: Sequence[float | str] | str | None = None,
    unrated: str | float | Sequence[str | float] | None = ...,
    harmonize: str | None = None,
    harmonize_by: Literal["quantile", "moments"] | None = "quantile",
    screen: Literal["cap", "report", "off"] | None = "cap",
    cleared: Any = None,
    confirmed: Any = None,
    screen_within: str | None = None,
    lambda_: float | None = 0.5,
    prior: float | None = None,
    half_life: float | str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    size: float | str | Sequence[float | str] | None = ...,
    method: Literal["weighted", "li", "robust", "calibrated"] | str | Sequence[Literal["weighted", "li", "robust", "calibrated"] | str] | None = ...,
    attack: Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str | Sequence[Literal["one-off", "love-hate", "random", "camouflage", "brigade", "framing", "seeding"] | str] | None = ...,
    direction: Literal["bomb", "boost"] | str | Sequence[Literal["bomb", "boost"] | str] | None = ...,
    strength: Literal["extreme", "mild"] | str | Sequence[Literal["extreme", "mild"] | str] | None = ...,
    timing: Literal["burst", "trickle"] | str | Sequence[Literal["burst", "trickle"] | str] | None = ...,
    targets: Literal["popular", "thin", "new"] | str | Sequence[Literal["popular", "thin", "new"] | str] | None = ...,
    profile: Literal["none", "largest", "smallest", "own"] | str | Sequence[Literal["none", "largest", "smallest", "own"] | str] | None = ...,
    seed: int | None = 0,
) -> results.AttackResult | results.Plan: ...

@overload
def audit(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    favorable: int | None = None,
    weight_column: str | None = None,
    csv: bool | None = False,
    kind: Literal["binary", "multiclass", "regression"] | None = "binary",
    favorable_value: str | float | Sequence[str | float] | None = ...,
    reference: Mapping[Any, str | float] | str | Sequence[str] | None = ...,
    score: str | Sequence[str] | None = ...,
    control: str | None = None,
    search: str | Sequence[str] | None = ...,
    fail_on_flag: bool | None = False,
    min_ratio: float | None = 0.8,
    max_gap: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    rule: Literal["four-fifths", "interval"] | None = "four-fifths",
    period: str | float | None = None,
) -> results.AuditResult:
    """Audit a model's predictions, class by class.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        table: Files, folders, globs or URLs that hold the predictions.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        prediction: The column of predictions, or of scores.
        threshold: A score is positive at this value or above.
        label: The column of true outcomes, if they are known.
        positive: A positive value, where it is not 1, true or yes.
        label_positive: A positive label, if not that of --positive.
        rest_negative: Take every value not named positive as negative.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        favorable: The prediction that is good for the person. Default: 1, but an audit of a score needs it.
        weight_column: A weight for each row, as in a survey.
        csv: Also write the tables that hold no personal data as CSV.
        kind: What the model predicts: yes or no, a category, or an amount.
        favorable_value: A multi-class outcome that is good to get.
        reference: The class that an attribute's ratios are set against, as in sex=Male.
        score: A score to examine, higher where 1 is more likely.
        control: Also compare classes within this column's values.
        search: Look for the worst-treated subgroups among these columns.
        fail_on_flag: Exit with code 3 if a class is flagged.
        min_ratio: The lowest impact ratio allowed.
        max_gap: The bound on a metric's gap between classes, as in tpr=0.05.
        rule: With interval, a flag needs the whole interval past the bound.
        period: The period of the data, such as 2026-11.
    """

@overload
def audit(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    favorable: int | None = None,
    weight_column: str | None = None,
    csv: bool | None = False,
    kind: Literal["binary", "multiclass", "regression"] | None = "binary",
    favorable_value: str | float | Sequence[str | float] | None = ...,
    reference: Mapping[Any, str | float] | str | Sequence[str] | None = ...,
    score: str | Sequence[str] | None = ...,
    control: str | None = None,
    search: str | Sequence[str] | None = ...,
    fail_on_flag: bool | None = False,
    min_ratio: float | None = 0.8,
    max_gap: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    rule: Literal["four-fifths", "interval"] | None = "four-fifths",
    period: str | float | None = None,
) -> results.Plan: ...

@overload
def audit(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    favorable: int | None = None,
    weight_column: str | None = None,
    csv: bool | None = False,
    kind: Literal["binary", "multiclass", "regression"] | None = "binary",
    favorable_value: str | float | Sequence[str | float] | None = ...,
    reference: Mapping[Any, str | float] | str | Sequence[str] | None = ...,
    score: str | Sequence[str] | None = ...,
    control: str | None = None,
    search: str | Sequence[str] | None = ...,
    fail_on_flag: bool | None = False,
    min_ratio: float | None = 0.8,
    max_gap: Mapping[Any, float | str] | str | Sequence[str] | None = ...,
    rule: Literal["four-fifths", "interval"] | None = "four-fifths",
    period: str | float | None = None,
) -> results.AuditResult | results.Plan: ...

@overload
def complete(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[False] | None = False,
    favorable: int | None = None,
    weight_column: str | None = None,
    train: str | Sequence[str] | None = ...,
    seed: int | None = 0,
) -> results.CompleteResult:
    """Fill a table until its combinations are even.

    An input is one or more paths, globs or URLs, or a table in memory.

    Args:
        table: Files, folders, globs or URLs that hold the predictions.
        client: A ready Dask client to run on.
        attribute: Measure this attribute; a+b is a crossing.
        bins: Cut a numeric attribute into classes, as in age=18,25,35.
        unknown: A code for an unknown value, as in age=999.
        min_class_size: Pool classes with fewer people than this.
        header: Column names for a file that has none.
        max_invalid: Share of rows that may be set aside as invalid.
        delimiter: What separates the cells. Default: found from the file.
        quote: The quotes round cells. Default: found from the file.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        short_rows: Take the cells that a row lacks at its end as empty.
        encoding: The encoding of text files. Default: detected.
        sheet: The sheet to read, where a workbook has several.
        prediction: The column of predictions, or of scores.
        threshold: A score is positive at this value or above.
        label: The column of true outcomes, if they are known.
        positive: A positive value, where it is not 1, true or yes.
        label_positive: A positive label, if not that of --positive.
        rest_negative: Take every value not named positive as negative.
        out: Folder or URL to publish runs in.
        keep: Keep only the newest N runs. Default: all.
        share_personal_tables: Let others read tables with a row per person, as they can the rest of a run.
        memory: Most memory to use in a process, such as 4GB.
        threads: Threads of a local run. Default: every core.
        scratch: Folder or URL for working files. Default: beside the output.
        scheduler: Run on the Dask cluster at this address.
        min_workers: Workers to wait for before starting.
        worker_timeout: How long to wait for workers.
        deadline: Fail if the job takes longer than this, such as 2h.
        storage_options: An fsspec option for URLs.
        metrics_file: Write Prometheus metrics of the current run here.
        log_format: Progress bars on a terminal and text elsewhere, always text, or JSON lines.
        dry_run: Print the plan, and run nothing.
        favorable: The prediction that is good for the person. Default: 1, but an audit of a score needs it.
        weight_column: A weight for each row, as in a survey.
        train: Retrain on these columns at each step, and measure on held-out rows.
        seed: Decides which rows start, are held out and are copied.
    """

@overload
def complete(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: Literal[True],
    favorable: int | None = None,
    weight_column: str | None = None,
    train: str | Sequence[str] | None = ...,
    seed: int | None = 0,
) -> results.Plan: ...

@overload
def complete(
    table: Any = None,
    *,
    client: Client | None = None,
    attribute: str | Sequence[str] | None = ...,
    bins: Mapping[Any, float | str | Sequence[float | str]] | str | Sequence[str] | None = ...,
    unknown: str | Sequence[str] | None = ...,
    min_class_size: int | None = 10,
    header: str | Sequence[str] | None = None,
    max_invalid: float | None = 0.001,
    delimiter: str | None = None,
    quote: Literal["double", "single", "none"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    short_rows: bool | None = False,
    encoding: str | None = None,
    sheet: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    label: str | None = None,
    positive: str | float | Sequence[str | float] | None = ...,
    label_positive: str | float | Sequence[str | float] | None = ...,
    rest_negative: bool | None = False,
    out: str | PathLike[str] | None = None,
    keep: int | None = None,
    share_personal_tables: bool | None = False,
    memory: int | str | None = None,
    threads: int | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    min_workers: int | None = 1,
    worker_timeout: float | str | timedelta | None = 15,
    deadline: float | str | timedelta | None = None,
    storage_options: Mapping[Any, Any] | str | Sequence[str] | None = ...,
    metrics_file: str | PathLike[str] | None = None,
    log_format: Literal["auto", "text", "json"] | None = "auto",
    dry_run: bool,
    favorable: int | None = None,
    weight_column: str | None = None,
    train: str | Sequence[str] | None = ...,
    seed: int | None = 0,
) -> results.CompleteResult | results.Plan: ...
