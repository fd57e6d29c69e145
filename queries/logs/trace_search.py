"""Searching for the objects that one trace of run-time addresses is in, and for where they were loaded.

A load bias is page-aligned, and under the right one the frames follow calls and lie in the functions that the log
names. Wrong ones fit by chance, the more often the more code is searched, so the evidence for a bias is reduced by
the logarithm of the number that were possible.
"""

from collections.abc import Iterable
from math import log2

from cidx.core.failures import Failure
from cidx.queries.base.session import Session
from cidx.queries.logs.evidence import check_frames
from cidx.queries.logs.frame_resolver import Severity
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.logs.function_names import get_identifier, is_same_function
from cidx.queries.logs.load_candidates import BiasScorer, Image, LoadCandidate, read_images
from cidx.queries.runtime.load_bias import MIN_PAGE_SIZE
from cidx.queries.runtime.object_matching import Selection, find_candidates
from cidx.queries.runtime.process_map import ProcessMap

_CERTAIN_BITS = 7  # a chance fit has a probability below 1%
_DOUBTFUL_BITS = 3
_REPEATED_BIAS_BITS = 12  # an earlier trace of the log had the same bias
_MARGIN_BITS = 12  # a candidate with this much less evidence than the best is no alternative to it
_MAX_CHECKED_CANDIDATES = 32
_MAX_SEARCHED_CODE_SIZE = 256 << 20
# Linux loads position-independent programs here, and no libraries: on x86-64, and on AArch64.
_PROGRAM_REGIONS = (range(0x5555_5555_4000, 0x5700_0000_0000), range(0xAAAA_AAAA_0000, 0xAC00_0000_0000))
_FUNCTIONS = """
SELECT object_id, name, address, size FROM symbols WHERE base_name = ? AND kind = 'function' AND size > 0
"""

Accepted = tuple[LoadCandidate, str | None]  # with its doubt


def _is_in_program_region(frame: StackFrame) -> bool:
    return any(frame.runtime_address in region for region in _PROGRAM_REGIONS)


def relocate_frame(entry: TraceFrame, candidate: LoadCandidate, doubt: str | None = None) -> TraceFrame:
    """Return `entry` with its run-time address expressed as an offset in the object of `candidate`."""
    offset = (entry.frame.runtime_address or 0) - candidate.bias
    frame = entry.frame._replace(base="object", module=candidate.image.path, offset=offset, doubt=doubt)
    return entry._replace(frame=frame)


class ImageCatalog:
    """Cached queries about the objects that frames may be in."""

    def __init__(self, session: Session, selection: Selection) -> None:
        self.session, self._selection = session, selection
        self.images = {image.object_id: image for image in read_images(session, selection.ids)}
        self.fixed_programs = [image for image in self.images.values() if image.is_fixed]
        self.failed_searches: set[object] = set()  # threads share the frames of a library that is not indexed
        self._builds: dict[str, list[Image]] = {}
        self._functions: dict[tuple[str, int | None], dict[int, list[range]]] = {}

    def find_builds(self, path: str) -> list[Image]:
        """Return the builds that the file `path` may have been, earlier ones included."""
        if path not in self._builds:
            candidates = find_candidates(self.session, self._selection, path)
            self._builds[path] = []
            for object_id in (
                [] if isinstance(candidates, Failure) else candidates.current + candidates.earlier
            ):
                with self.session.restrict_to_object(object_id):
                    self._builds[path] += read_images(self.session, [object_id])
        return self._builds[path]

    def find_functions(self, name: str, object_id: int | None = None) -> dict[int, list[range]]:
        """Map objects to the extents of their functions `name`. `object_id` selects the file of an earlier build."""
        key = (name, None if object_id in self.images else object_id)
        if key not in self._functions:
            extents = self._functions[key] = {}
            for owner_id, symbol, address, size in self.session.fetch_rows(
                _FUNCTIONS, [get_identifier(name)]
            ):
                if is_same_function(name, symbol):
                    extents.setdefault(owner_id, []).append(range(address, address + size))
        return self._functions[key]

    def list_searched_images(self, are_programs: bool) -> list[Image]:
        """Return the relocatable programs or the libraries, smallest first, up to a limit on their code."""
        images = [
            image for image in self.images.values() if image.is_program == are_programs and not image.is_fixed
        ]
        searched: list[Image] = []
        total_size = 0
        for image in sorted(images, key=lambda image: image.code_size):
            total_size += image.code_size
            if searched and total_size > _MAX_SEARCHED_CODE_SIZE:
                self.session.notify_once(
                    "the index has too much code to search all of it for a load address; select files with -o"
                )
                break
            searched += [build for build in self.find_builds(image.path) if build.path == image.path] or [
                image
            ]
        return searched


class TraceSearch:
    """Assigns the frames of one trace to loaded objects, the best supported first."""

    def __init__(self, catalog: ImageCatalog, space: ProcessMap, entries: list[TraceFrame]) -> None:
        self._catalog, self._space, self._entries = catalog, space, entries
        self._unresolved = {row: entry.frame for row, entry in enumerate(entries)}
        self._accepted: list[Accepted] = []

    def run(self, known_candidates: Iterable[LoadCandidate]) -> list[Accepted]:
        """Try the cheap sources of biases first: earlier traces, and the files and functions that the log names."""
        catalog = self._catalog
        self._accept_best(
            [
                candidate._replace(bits=candidate.bits + _REPEATED_BIAS_BITS)
                for image, bias, *_ in known_candidates
                if any(
                    (frame.runtime_address or 0) - bias in image.span for frame in self._unresolved.values()
                )
                for candidate in self._score_image(image, {bias})
            ]
        )
        for module in dict.fromkeys(frame.module for frame in self._unresolved.values() if frame.module):
            self._search_named_module(module)
        programs = [image for image in catalog.fixed_programs if self._has_code_in(image)]
        self._accept_best(self._score_images(programs, len(programs), {0}), is_identified=True)
        names = {frame.function for frame in self._unresolved.values() if frame.function and not frame.module}
        owner_ids = {object_id for name in names for object_id in catalog.find_functions(name)}
        owners = [catalog.images[object_id] for object_id in sorted(owner_ids & catalog.images.keys())]
        self._accept_best(self._score_images(owners, len(owners), set()))
        self._search_code(are_programs=True)
        self._search_code(are_programs=False)
        return self._accepted

    def _search_code(self, are_programs: bool) -> None:
        """Try each page of the programs, or of the libraries, for the frames that have no module."""
        addresses = frozenset(
            frame.runtime_address
            for frame in self._unresolved.values()
            if not frame.module and (are_programs or not _is_in_program_region(frame))
        )
        key = (are_programs, addresses)
        # One frame never has enough evidence, but may be in the only program.
        if len(addresses) < (1 if are_programs else 2) or key in self._catalog.failed_searches:
            return
        images = self._catalog.list_searched_images(are_programs)
        page_count = sum(-(-image.code_size // MIN_PAGE_SIZE) for image in images)
        if not self._accept_best(self._score_images(images, page_count, None)):
            self._catalog.failed_searches.add(key)

    def _has_code_in(self, image: Image) -> bool:
        return any(image.has_code_at(frame.runtime_address or 0) for frame in self._unresolved.values())

    def _search_named_module(self, module: str) -> None:
        rows = {row for row, frame in self._unresolved.items() if frame.module == module}
        for biases in (set[int](), None):
            candidates = [
                candidate
                for image in self._catalog.find_builds(module)
                for candidate in self._score_image(image, {0} if image.is_fixed else biases, module)
                if rows <= set(candidate.rows)
            ]
            if self._accept_best(candidates, is_identified=True):
                return

    def _score_images(
        self, images: list[Image], choice_count: int, biases: set[int] | None
    ) -> list[LoadCandidate]:
        return [
            candidate._replace(bits=candidate.bits - log2(choice_count))
            for image in images
            if not any(accepted.image.path == image.path for accepted, _ in self._accepted)
            for candidate in self._score_image(image, biases)
        ]

    def _score_image(self, image: Image, biases: set[int] | None, module: str = "") -> list[LoadCandidate]:
        """Score `biases`; if it is empty those that names suggest, and if it is None those that calls do.

        With `module`, only the frames that the log attributes to that file are considered.
        """
        catalog = self._catalog
        frames = {
            row: frame
            for row, frame in self._unresolved.items()
            if (frame.module == module or (not module and image in catalog.find_builds(frame.module)))
            and (module or image.is_program or not _is_in_program_region(frame))
        }
        with catalog.session.restrict_to_object(image.object_id):
            symbols = {
                row: catalog.find_functions(frame.function, image.object_id).get(image.object_id, [])
                for row, frame in frames.items()
                if frame.function
            }
            scorer = BiasScorer(catalog.session, image, frames, symbols)
            if biases is None:
                biases = scorer.find_call_biases(include_exact=bool(module) or image.is_program)
            return scorer.score_biases(biases or scorer.find_named_biases())

    def _is_consistent(self, candidate: LoadCandidate) -> bool:
        """Apply the checks of a trace whose offsets are known. Only strong evidence outweighs a doubt."""
        entries = [relocate_frame(self._entries[row], candidate) for row in candidate.rows]
        verdicts = check_frames(self._catalog.session, candidate.image.object_id, self._space, entries)
        limit = Severity.TRACE if candidate.bits >= 2 * _CERTAIN_BITS else Severity.FRAME
        for entry, verdict in zip(entries, verdicts, strict=True):
            if verdict.severity > limit:
                return False
            # A name that the object has elsewhere is not merely spelled in another way.
            name = (
                entry.frame.function if verdict.severity == Severity.TRACE and not verdict.lacks_call else ""
            )
            if name and candidate.image.object_id in self._catalog.find_functions(name):
                return False
        return True

    def _is_program_identified(self, candidate: LoadCandidate) -> bool:
        """Return whether the frames are in some program, and only one is indexed."""
        programs = [
            image for image in self._catalog.images.values() if image.is_program and not image.is_fixed
        ]
        return len(programs) == 1 and all(
            _is_in_program_region(self._entries[row].frame) for row in candidate.rows
        )

    def _accept_best(self, candidates: list[LoadCandidate], is_identified: bool = False) -> bool:
        """Accept the best of `candidates` that do not overlap, and return whether there was any.

        `is_identified` means that the object is known, and only its bias is in question.
        """
        accepted_count = len(self._accepted)
        ranked = sorted(candidates, key=lambda candidate: -candidate.bits)
        for position, best in enumerate(ranked[:_MAX_CHECKED_CANDIDATES]):
            if any(row not in self._unresolved for row in best.rows):
                continue
            if any(accepted.image.path == best.image.path for accepted, _ in self._accepted[accepted_count:]):
                continue
            is_significant = best.bits >= (_DOUBTFUL_BITS if best.support > 1 else _CERTAIN_BITS)
            is_eligible = is_identified or is_significant or self._is_program_identified(best)
            if is_eligible and self._is_consistent(best):
                doubt = self._describe_alternative(best, ranked[position + 1 :])
                if not (doubt or is_identified or best.bits >= _CERTAIN_BITS):
                    doubt = f"too few frames confirm the inferred load address of {best.image.path}"
                self._accepted.append((best, doubt))
                for row in best.rows:
                    del self._unresolved[row]
        return len(self._accepted) > accepted_count

    def _describe_alternative(self, best: LoadCandidate, others: list[LoadCandidate]) -> str | None:
        """Return the doubt about `best`, if one of `others` explains its frames about as well."""
        alternatives = [
            other
            for other in others
            if (other.image.path, other.bias) != (best.image.path, best.bias)  # another build is chosen later
            and other.support >= best.support
            and other.bits > best.bits - _MARGIN_BITS
            and set(other.rows) & set(best.rows)
        ]
        alternative = next(filter(self._is_consistent, alternatives[:_MAX_CHECKED_CANDIDATES]), None)
        if alternative is None:
            return None
        return f"several load addresses fit the trace, such as {best.format_load()} and {alternative.format_load()}"
