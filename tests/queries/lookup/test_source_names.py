"""Names of Rust, Fortran, Go, MSVC and Swift are demangled, and found as they are written in source."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cidx.core.demangle import demangle, derive_base_name, list_base_names
from cidx.queries.lookup.symbol_search import matches_name
from tests.support import build_test_index, find_marker_line, read_elf_symbols, read_llvm_frames

SWIFT_METHOD = "$s4shop4CartV5weigh5scaleS2i_tF"
SWIFT_GETTER = "$s4shop4CartV5totalSivg"
SWIFT_CLOSURE = "$s4shop4CartV5weighyyFyycfU_"


def find_names(index, text):
    """Return the linkage names of the symbols and inlined copies that `text` selects."""
    return {match.name for match in index.symbol(text) if hasattr(match, "address")}


def index_functions(work, names):
    """Index an object file that defines a function for each of `names`."""
    source = "".join(f'.type "{name}", @function\n"{name}": ret\n.size "{name}", 1\n' for name in names)
    return build_test_index(work.assemble("x86_64", work.write("names.s", source)))


@pytest.mark.parametrize("mangling", [["-C", "symbol-mangling-version=v0"], []], ids=["v0", "default"])
def test_rust_method_is_found_by_its_type_or_trait(work, mangling):
    source = work.write(
        "shop.rs",
        """
        pub struct Cart(pub u64);
        pub struct Crate<T>(pub T);
        pub trait Price { fn price(&self) -> u64; }
        impl Cart { pub fn weigh(&self) -> u64 { self.0 } } // CART
        impl<T> Crate<T> { pub fn weigh(&self) -> u64 { 1 } } // CRATE
        impl Price for Cart { fn price(&self) -> u64 { 2 } } // PRICE
        pub fn pack<T>(_: T) {} // PACK
        pub fn run(callback: fn() -> u8) -> u64 { pack(1u8); Crate(callback).weigh() }
        """,
    )
    index = build_test_index(work.run_rustc("-g", "--crate-type=lib", "--emit=obj", *mangling, source))
    for text, marker in [
        ("Cart::weigh", "CART"),
        ("shop::Cart::weigh", "CART"),
        ("Crate::weigh", "CRATE"),
        ("Cart::price", "PRICE"),
        ("Price::price", "PRICE"),
        ("shop::pack", "PACK"),
    ]:
        assert [match.line for match in index.symbol(text)] == [find_marker_line(source, marker)], text
    assert not find_names(index, "Crate::price") | find_names(index, "art::weigh")


def test_fortran_procedures_are_found_by_their_source_names(work):
    source = work.write(
        "solver.f90",
        """
        module grid
          real :: spacing
        contains
          subroutine relax(x)
            call clamp()
          contains
            subroutine clamp()
              if (x > 1) x = spacing
            end subroutine
          end subroutine
        end module
        subroutine Report(x)
          x = 0
        end subroutine
        program solver
          use grid
          call relax(x)
          call Report(x)
        end program
        """,
    )
    program = work.compile("gfortran", "-g", source)
    index = build_test_index(program)
    [contained] = [symbol.name for symbol in read_elf_symbols(program) if symbol.name.startswith("clamp.")]
    expected = {
        "relax": "__grid_MOD_relax",
        "GRID::Relax": "__grid_MOD_relax",
        "spacing": "__grid_MOD_spacing",
        "clamp": contained,
        "Report": "report_",
        "solver": "MAIN__",
    }
    assert {text: find_names(index, text) for text in expected} == {
        text: {name} for text, name in expected.items()
    }
    assert index.where("relax")[0].frames[0].function == "grid::relax"
    assert not find_names(index, "MAIN") | find_names(index, "mesh::relax")


def test_msvc_names_are_demangled_as_llvm_symbolizer_does(work):
    source = work.write(
        "shapes.cc",
        """
        namespace geo {
        struct Shape {
          Shape(); virtual ~Shape(); virtual int area(const Shape*) const; static Shape* make();
          operator int() const; bool operator<(int); Shape& operator>>(int); Shape* operator->();
        };
        Shape::Shape() {} Shape::~Shape() {} Shape* Shape::make() { return 0; }
        int Shape::area(const Shape*) const { return [] { return 1; }(); }
        Shape::operator int() const { return 1; } bool Shape::operator<(int) { return 1; }
        Shape& Shape::operator>>(int) { return *this; } Shape* Shape::operator->() { return this; }
        template <class T> struct Box { T get() { return T(); } };
        template struct Box<Shape*>; template struct Box<void (*)(int)>;
        Box<int (*)(char)> wrap() { return {}; } void (*handler(int))(char) { return 0; }
        int __stdcall notify(void (*)(int)) { return 0; }
        int count = notify(0); int (*table)(int); const char* const* labels;
        }
        namespace { int hidden(int x) { return x; } } int run() { return hidden(1); }
        """,
    )
    unit = work.run_clangxx("--target=i686-pc-windows-msvc", "-c", source, out="shapes.obj")
    names = re.findall(r" [Tt] (\?\S+)", work.run("llvm-nm-19", unit))
    index = index_functions(work, names)
    expected = read_llvm_frames(work / "a.o", range(len(names)))
    assert len(names) > 15
    assert [demangle(name) for name in names] == [frames[0][0] for frames in expected.values()]
    for text in ["area", "Shape::area", "geo::Shape::area(geo::Shape const*)", "Shape::make()", "hidden"]:
        assert len(find_names(index, text)) == 1, text
    assert len(find_names(index, "Box::get")) == 2
    variables = re.findall(r" [BD] (\?\w\S+)", work.run("llvm-nm-19", unit))
    assert sorted(map(demangle, variables)) == ["geo::count", "geo::labels", "geo::table"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (SWIFT_METHOD, "Cart.weigh(scale:)"),
        (f"_{SWIFT_METHOD}@plt", "Cart.weigh(scale:)@plt"),
        (SWIFT_GETTER, "Cart.total.getter"),
        ("?area@Shape@@QEAAHH@Z@plt", "Shape::area(int)@plt"),
        ("_QMgridFrelaxPclamp", "grid::relax::clamp"),
        *((name, name) for name in ["$sinvalid", "?", "?invalid", "__A_MOD_B", "_Qp_add"]),
    ],
)
def test_demangled_name(name, expected):
    assert demangle(name) == expected


def test_swift_functions_are_found_with_or_without_module_and_labels(work):
    index = index_functions(work, [SWIFT_METHOD, SWIFT_GETTER, SWIFT_CLOSURE])
    for text in [
        "weigh",
        "Cart.weigh",
        "shop.Cart.weigh",
        "weigh(scale:)",
        "Cart.weigh(scale:)",
        SWIFT_METHOD,
    ]:
        assert find_names(index, text) == {SWIFT_METHOD}, text
    for text in ["total", "Cart.total", "Cart.total.getter"]:
        assert find_names(index, text) == {SWIFT_GETTER}, text
    assert find_names(index, "closure #1 in Cart.weigh()") == {SWIFT_CLOSURE}
    for text in ["Box.weigh", "bank.Cart.weigh", "weigh(unit:)", "Cart"]:
        assert not find_names(index, text), text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("main.(*Queue).Push", "Push", True),
        ("main.(*Queue).Push", "Queue.Push", True),
        ("main.(*Queue).Push", "(*Queue).Push", True),
        ("main.(*Queue).Push", "main.Push", False),
        ("main.(*Queue).Push", "Queue", False),
        ("main.Twice[go.shape.int_0]", "main.Twice[...]", True),
        ("main.Twice[go.shape.int_0]", "Twice[int]", True),
        ("main.Twice[go.shape.int]", "Twice[float64]", False),
        ("main.Twice[...]", "Twice[int]", True),
        ("main.(*Box[go.shape.func(<-chan int) a/b.T]).Get", "Box.Get", True),
        ("main.(*Box[go.shape.int]).Get", "main.(*Box[...]).Get", True),
        ("gopkg.in/yaml%2ev3.Unmarshal", "yaml.v3.Unmarshal", True),
        ("net/http.(*Server).Serve", "http.Server.Serve", True),
        ("runtime.goexit.abi0", "runtime.goexit", True),
        ("main.run.func1", "run.func1", True),
        ("main.run.func1", "main.run", False),
        ("main.init.0", "main.init", True),
        ("os.(*File).read", "File.read", True),
    ],
)
def test_go_name_is_selected_by_its_last_components(name, text, expected):
    is_candidate = derive_base_name(name, name, True) in list_base_names(text)
    assert (is_candidate and matches_name(name, text, name)) == expected


def test_dot_starts_a_clone_suffix_except_in_go_names():
    assert derive_base_name("parse.avx2", "parse.avx2", False) == "parse"
    assert derive_base_name("parse.part.0", "parse.part.0", True) == "parse"


@given(
    st.sampled_from(["", "?", "$s", "_Q", "__a_MOD_"]),
    st.text("ab4SV@?.*()[]<> /", min_size=1),
    st.booleans(),
)
def test_every_name_is_found_by_its_demangled_form(prefix, rest, is_go):
    name = prefix + rest
    demangled = demangle(name)
    assert derive_base_name(name, demangled, is_go) in list_base_names(demangled)
    assert matches_name(demangled, demangled, name)
