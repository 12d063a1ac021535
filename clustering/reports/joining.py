"""Our columns beside the user's own, in an export or in scores."""

import pyarrow as pa


def join_columns(before: dict[str, pa.Array], own: pa.Table, after: dict[str, pa.Array]) -> pa.Table:
    """The user's `own` columns between ours. One that has the name of one of ours gets a suffix."""
    ours = {name.lower() for name in (*before, *after)}
    taken = ours | {name.lower() for name in own.column_names}
    columns = dict(before)
    for name, column in zip(own.column_names, own.columns, strict=True):
        if name.lower() in ours:
            while name.lower() in taken:
                name += "_source"
        columns[name] = column
    return pa.table(columns | after)
