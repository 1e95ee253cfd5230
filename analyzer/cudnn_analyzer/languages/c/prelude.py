"""The header that libclang gets in place of cuDNN's, CUDA's and the system's.

It declares what the target declares and no more, so a removed name is undeclared unless the tree declares it itself.
Without the system's headers a file parses ten times as fast, and gives the same result on every machine.
"""

from collections.abc import Iterator, Set

from cudnn_analyzer.project.tree import Tree, per_tree
from cudnn_catalog import Member

_COMMON = """
typedef unsigned long size_t, uint64_t, uintptr_t; typedef long ssize_t, ptrdiff_t, int64_t, intptr_t;
typedef unsigned uint32_t; typedef int int32_t; typedef unsigned short uint16_t; typedef short int16_t;
typedef unsigned char uint8_t; typedef signed char int8_t;
typedef struct CUstream_st *cudaStream_t; typedef struct CUgraph_st *cudaGraph_t;
typedef enum cudaError { cudaSuccess } cudaError_t;
typedef enum { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
struct __half {}; typedef __half half;
#define NULL nullptr
#define __global__
#define __device__
#define __host__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
namespace std {
using ::size_t; using ::int32_t; using ::uint32_t; using ::int64_t; using ::uint64_t;
struct string { string(...); const char *c_str() const; };
string operator+(const string &, const string &);
string to_string(...); int printf(...); int fprintf(...);
struct ostream { template <class T> ostream &operator<<(const T &); };
typedef ostream stringstream, ostringstream;
extern ostream cout, cerr; extern int endl;
template <class T, class...> struct vector {
  vector(...); T &operator[](size_t) const; T *begin() const, *end() const, *data() const;
};
template <class T, class...> struct unique_ptr { unique_ptr(...); T *operator->() const; T *get() const; };
template <class T> using shared_ptr = unique_ptr<T>;
struct runtime_error { runtime_error(...); };
}
"""


def _field(member: Member) -> str:
    kind, bracket, size = member.type.partition("[")
    return f"{kind} {member.name}{bracket}{size};"


@per_tree
def _types(tree: Tree) -> str:
    """Declare every type. An enumeration starts with no enumerators, since only those that a file names are added."""
    lines = []
    for symbol in tree.catalog.symbols.values():
        if not symbol.exists_in(tree.target):
            continue
        if symbol.kind == "enum":
            lines.append(f"enum {symbol.name} : unsigned;")
        elif symbol.kind == "typedef":
            lines.append(f"typedef {symbol.type} {symbol.name};")
        elif symbol.kind == "struct":
            fields = " ".join(_field(member) for member in symbol.members if not member.union)
            lines.append(f"struct {symbol.name} {{ {fields} }};")
    return "\n".join(lines)


def _declarations(tree: Tree, names: Set[str]) -> Iterator[str]:
    for name in sorted(names):
        symbol = tree.catalog.symbols.get(name)
        if symbol is None or not symbol.exists_in(tree.target):
            continue
        if symbol.kind == "function":  # It takes any arguments, so that one of an unknown type does not lose the call.
            yield f"{symbol.type} {name}(...);"
        elif symbol.kind == "enumerator":
            yield f"constexpr {symbol.type} {name} = {symbol.type}({symbol.value_in(tree.target)});"


def prelude(tree: Tree, names: Set[str], macros: dict[str, str]) -> str:
    """Return the header for a file that mentions some of cuDNN's names, and is built with some macros."""
    defines = (f"#define {name} {value}" for name, value in macros.items())
    return "\n".join([_COMMON, _types(tree), *_declarations(tree, names), *defines])
