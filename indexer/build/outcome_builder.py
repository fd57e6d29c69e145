"""Making a file's `Outcome` from what was written for it and its members."""

from collections.abc import Collection
from dataclasses import dataclass, field

from cidx.indexer.model.objects import ProbeResult, Problem
from cidx.indexer.pipeline.driver import PipelineResult
from cidx.indexer.report import Outcome, Status
from cidx.indexer.storage.file_plan import Plan
from cidx.indexer.storage.identity import IndexedObjectState
from cidx.indexer.storage.layers import CODE, DEBUG, IMAGE

_KINDS_WITHOUT_LINES = ("archive", "bundle", "universal", "overlay", "raw", "jit", "package", "kallsyms")
_GAIN_NAMES = {IMAGE: "code", DEBUG: "debug information"}
_OUTDATED_GAIN = "what an earlier format did not store"


@dataclass
class OutcomeBuilder:
    object_count: int = 0
    instruction_count: int = 0
    gains: list[str] = field(default_factory=list)
    names_without_lines: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def add_object(self, probe_result: ProbeResult, plan: Plan, result: PipelineResult) -> None:
        """Count an object whose layers have been written."""
        self.object_count += 1
        self.instruction_count += result.instruction_count
        self.problems += result.problems
        layers = plan.update.layers
        if plan.existing:
            stored = plan.existing.layers
            has_new_instructions = result.decoder != stored.decoder or stored.undecoded_count
            is_outdated = {IMAGE: stored.is_image_outdated, DEBUG: plan.update.is_refresh}
            names = _GAIN_NAMES | {layer: _OUTDATED_GAIN for layer in is_outdated if is_outdated[layer]}
            self.gains += [names[layer] for layer in layers if layer is not CODE] or [
                "instructions" if has_new_instructions else "symbols"
            ]
        if DEBUG in layers and not result.has_lines and probe_result.kind not in _KINDS_WITHOUT_LINES:
            self.names_without_lines.append(probe_result.name)

    def mark_has_lines(self, name: str) -> None:
        self.names_without_lines = [other for other in self.names_without_lines if other != name]

    def make_outcome(
        self,
        path: str,
        object_id: int,
        existing: IndexedObjectState | None,
        paths: Collection[str],
        replaced_ids: Collection[int],
    ) -> Outcome:
        """Return the outcome for `path`. `paths` now name `object_id`, and previously named `replaced_ids`."""
        status: Status
        if replaced_ids:
            status, message = "replaced", f"the earlier build is kept as id:{max(replaced_ids)}"
        elif existing is None:
            status, message = "indexed", ""
        elif self.object_count:
            status, message = "enriched", f"added {' and '.join(dict.fromkeys(self.gains)) or 'members'}"
        else:
            status, message = (
                "unchanged",
                "" if existing.path in paths else f"the same build as {existing.path}",
            )
        decoder_problems = (problem for problem in self.problems if problem.kind in CODE.problem_kinds)
        return Outcome(
            path,
            status,
            message,
            object_id,
            self.object_count,
            self.instruction_count,
            tuple(self.names_without_lines),
            tuple(dict.fromkeys(problem.message for problem in self.problems)),
            any(problem.kind == "member" for problem in self.problems),
            lacks_decoder=tuple(dict.fromkeys(problem.message for problem in decoder_problems)),
        )
