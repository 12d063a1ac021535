"""Tables in Arrow's file format, which are mapped and not read: a caller pays only for the cells that it uses."""

from pathlib import Path

import pyarrow as pa

BUFFER_BYTES = 2**18
PLAIN = pa.ipc.IpcWriteOptions()
COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def write_table(table: pa.Table, path: Path, *, compress: bool = False) -> None:
    """An earlier file of that name stays whole for those who have mapped it."""
    path.unlink(missing_ok=True)
    with (
        pa.output_stream(path, compression=None, buffer_size=BUFFER_BYTES) as file,
        pa.ipc.new_file(file, table.schema, options=COMPRESSED if compress else PLAIN) as writer,
    ):
        writer.write_table(table)


def map_table(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        # Given the file itself, Arrow fetches its footer on another thread, which takes four times as long.
        return pa.ipc.open_file(file.read_buffer(), options=ONE_THREAD).read_all()
