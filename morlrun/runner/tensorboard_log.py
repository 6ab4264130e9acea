"""Learning curves as TensorBoard events."""

import time
from pathlib import Path

from morlrun.store.records import Curves
from morlrun.store.run_folder import RunFolder, TrialKey


def events_folder(out: Path, folder: RunFolder, key: TrialKey) -> Path:
    return out / "tensorboard" / folder.path.name / str(key)


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        self._writer = EventFileWriter(str(folder), flush_secs=5)

    def add(self, name: str, env_steps: int, value: float) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary

        summary = Summary(value=[Summary.Value(tag=name, simple_value=value)])
        self._writer.add_event(Event(wall_time=time.time(), step=env_steps, summary=summary))

    def add_curves(self, curves: Curves) -> None:
        for name, points in curves.items():
            for env_steps, _, value in points:
                self.add(name, env_steps, value)

    def close(self) -> None:
        self._writer.close()
