"""The names that the `cidx` package exports."""

from cidx.api.building import build
from cidx.api.imports import import_cfg, import_graph
from cidx.api.index import Index
from cidx.api.index import Index as open
from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.errors import (
    AmbiguousObject,
    BadInput,
    BadRequest,
    CidxError,
    IndexBusy,
    NotAnIndex,
    UnknownObject,
    UnusableIndex,
    WrongFormat,
)
from cidx.core.failures import Reason
from cidx.indexer.build.api import build_bytes, build_raw
from cidx.indexer.imports.model import (
    GraphBlock,
    GraphEdge,
    GraphFunction,
    ImportedGraph,
    ImportedLines,
    ImportedTable,
    LineRow,
)
from cidx.indexer.merge.api import merge
from cidx.indexer.report import BuildReport, Finding, Merged, Outcome
from cidx.indexer.upgrade.api import upgrade
from cidx.queries.base.records import (
    Alternative,
    DataItem,
    DataTarget,
    Disassembly,
    EnclosingLoop,
    Frame,
    IndexedObject,
    Instruction,
    LineRange,
    Location,
    Miss,
    PcRule,
    Reference,
    Span,
    SymbolMatch,
)
from cidx.queries.base.user_sql import Rows
from cidx.queries.cores.records import Backtrace, BacktraceFrame, CoreModule, CoreSignal, ThreadBacktrace
from cidx.queries.diff.records import (
    AlignedInstruction,
    BuildDiff,
    FunctionChange,
    InlinedChange,
    LineChange,
    RenamedFunction,
    SectionTotal,
)
from cidx.queries.export.records import ExportedRelation
from cidx.queries.graphs.records import BackEdge, Block, Call, ControlFlowGraph, Edge, Loop
from cidx.queries.logs.symbolizer import LogFrame, Symbolizer
from cidx.queries.lookup.gpu import CodeSymbol, Kernel, SourcedInstruction, SourceSpan
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.lookup.source_context import SourceFrame, SourceLine, SourceViewer
from cidx.queries.profiles.metadata import TaskSamples
from cidx.queries.profiles.records import (
    AnnotatedInstruction,
    AnnotatedLine,
    AnnotatedSource,
    Annotation,
    EventProfile,
    FunctionSamples,
    InstructionSamples,
    LineSamples,
    LoopSamples,
    ObjectSamples,
    Profile,
    Site,
    SourcePosition,
    Stack,
    StallSamples,
    Unresolved,
)
from cidx.queries.profiles.reports.comparison import GroupChange
from cidx.queries.profiles.reports.flame_graph import FlameFrame
from cidx.queries.runtime.address_space import AddressSpace, Mapping
from cidx.queries.size.records import DuplicateFunction, FunctionCopy, SizeGroup
from cidx.queries.trace.follower import Follower
from cidx.queries.trace.records import TraceRange

__all__ = [
    "AddressSpace",
    "AlignedInstruction",
    "Alternative",
    "AmbiguousObject",
    "AnnotatedInstruction",
    "AnnotatedLine",
    "AnnotatedSource",
    "Annotation",
    "BackEdge",
    "Backtrace",
    "BacktraceFrame",
    "BadInput",
    "BadRequest",
    "Block",
    "BuildDiff",
    "BuildReport",
    "Call",
    "CidxError",
    "CodeSymbol",
    "ControlFlowGraph",
    "CoreModule",
    "CoreSignal",
    "DataItem",
    "DataTarget",
    "Disassembly",
    "DuplicateFunction",
    "Edge",
    "EnclosingLoop",
    "EventProfile",
    "ExportedRelation",
    "Finding",
    "FlameFrame",
    "Follower",
    "Frame",
    "FunctionChange",
    "FunctionCopy",
    "FunctionSamples",
    "GraphBlock",
    "GraphEdge",
    "GraphFunction",
    "GroupChange",
    "ImportedGraph",
    "ImportedLines",
    "ImportedTable",
    "Index",
    "IndexBusy",
    "IndexedObject",
    "InlinedChange",
    "Instruction",
    "InstructionSamples",
    "Kernel",
    "LineChange",
    "LineRange",
    "LineRow",
    "LineSamples",
    "Location",
    "LogFrame",
    "Loop",
    "LoopSamples",
    "Mapping",
    "Merged",
    "Miss",
    "NotAnIndex",
    "ObjectAddress",
    "ObjectSamples",
    "Outcome",
    "PcRule",
    "Profile",
    "Reason",
    "Reference",
    "RenamedFunction",
    "Rows",
    "SectionTotal",
    "Site",
    "SizeGroup",
    "SourceFrame",
    "SourceLine",
    "SourcePosition",
    "SourceSpan",
    "SourceViewer",
    "SourcedInstruction",
    "Span",
    "Stack",
    "StallSamples",
    "SymbolMatch",
    "Symbolizer",
    "TaskSamples",
    "ThreadBacktrace",
    "TraceRange",
    "UnknownObject",
    "Unresolved",
    "UnusableIndex",
    "WrongFormat",
    "build",
    "build_bytes",
    "build_raw",
    "import_cfg",
    "import_graph",
    "merge",
    "open",
    "to_signed",
    "to_unsigned",
    "upgrade",
]
