# Your own log of interactions: CSV, Parquet or RecBole's .inter, plain or compressed.
_target_: morlrun.datasets.own_log.OwnLog
path: null  # your log, one interaction a row
items: null  # a second file with each item's group, where the log has none
user_column: auto  # who; auto takes the usual names, such as user or user_id
item_column: auto  # what
group_column: auto  # optional; the item's group, among which exposure should be fair
rating_column: auto  # optional; stars, plays or hours. Without it every row is an acceptance
timestamp_column: auto  # optional; dates or seconds
group_separator: auto  # what joins several groups in one cell; null is nothing
zero: ask  # what a rating of 0 is: rating or unrated; ask stops where it looks like unrated
header: null  # the columns' names in order, for a log without a header line
encoding: null  # such as cp1251; null reads UTF-8, UTF-16 and Windows-1252
core: null  # keep users and items with this many rows; null is 1 with ratings and 5 without
