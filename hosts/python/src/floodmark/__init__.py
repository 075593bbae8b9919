"""Takes the repeats out of change-data-capture streams, and never a real change.

`Filter` drops repeats, `View` and `Tracker` keep a materialized view fresh, and `Coordinate` is a place in a broker's
log. `floodmark.kafka` has a consumer, and needs `confluent-kafka`.
"""

from ._session import Schemas, State
from .coordinates import Coordinate, End, PluginPosition
from .decoded import Decoded, Position
from .dedup import Filter, Options, reset
from .deltas import WHOLE_VIEW, Change, Delta, KeyValue, Number, Partition, Reading, ViewSummary, Watermark
from .errors import ClosedError, ConflictError, Error, InvalidError, ReplacedError, StateError, StoreError, TrapError
from .figures import Counters, FullInRange, PartitionStatus, Reach, Stats, Strategy
from .records import Record
from .sql import Dialect, FileStore, SqlStore
from .stores import MemoryStore, Store
from .verdicts import Notice, Original, Reason, Sifted, Verdict
from .watermarks import Tracker, View, views

__all__ = [
    "Change",
    "ClosedError",
    "ConflictError",
    "Coordinate",
    "Counters",
    "Decoded",
    "Delta",
    "Dialect",
    "End",
    "Error",
    "FileStore",
    "Filter",
    "FullInRange",
    "InvalidError",
    "KeyValue",
    "MemoryStore",
    "Notice",
    "Number",
    "Options",
    "Original",
    "Partition",
    "PartitionStatus",
    "PluginPosition",
    "Position",
    "Reach",
    "Reading",
    "Reason",
    "Record",
    "ReplacedError",
    "Schemas",
    "Sifted",
    "SqlStore",
    "State",
    "StateError",
    "Stats",
    "Store",
    "StoreError",
    "Strategy",
    "Tracker",
    "TrapError",
    "Verdict",
    "View",
    "ViewSummary",
    "WHOLE_VIEW",
    "Watermark",
    "reset",
    "views",
]
